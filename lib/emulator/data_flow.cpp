#include "emulator/data_flow.hpp"

#include <algorithm>

#include "emulator/state_hash.hpp"

namespace cubin::emulator {
namespace {

/// How many steps back an address is followed.
constexpr int kAddressDepth = 6;

bool computes(const Step* step) {
  return step != nullptr && (step->opcode == Opcode::compute || step->opcode == Opcode::copy);
}

std::span<const RegisterIndex> arguments_of(const Step& step) { return std::span(step.operands).subspan(1); }

}  // namespace

DataFlow::DataFlow(const Program& program)
    : program_(program), steps_(program.steps), writers_(program.register_count), is_used_(program.register_count) {
  for (std::size_t index = 0; index < steps_.size(); ++index) {
    for (const RegisterIndex reg : steps_[index].results) writers_[reg].push_back(&steps_[index]);
    for (const std::uint32_t target : steps_[index].targets) {
      if (target <= index) loops_.push_back({target, index});
    }
  }
  find_used_registers();
}

/// Temporaries count as used, since all statements share them.
void DataFlow::find_used_registers() {
  std::vector<RegisterIndex> found;
  const auto use = [&](RegisterIndex reg) {
    if (!is_used_[reg]) found.push_back(reg);
    is_used_[reg] = true;
  };
  for (RegisterIndex reg = 0; reg < kFirstConstant; ++reg) use(reg);
  for (const Step& step : steps_) {
    use(step.guard);
    use(step.address.base);
    if (!step.is_pure()) std::for_each(step.sources.begin(), step.sources.end(), use);
  }
  while (!found.empty()) {
    const RegisterIndex reg = found.back();
    found.pop_back();
    for (const Step* const writer : writers_[reg]) std::for_each(writer->sources.begin(), writer->sources.end(), use);
  }
}

std::optional<std::uint32_t> DataFlow::constant_in(RegisterIndex reg) const {
  if (reg - kFirstConstant >= program_.constants.size()) return std::nullopt;
  return program_.constants[reg - kFirstConstant];
}

const Step* DataFlow::writer_of(RegisterIndex reg, const Step& reader) const {
  const std::vector<const Step*>& writers = writers_[reg];
  const auto after = std::lower_bound(writers.begin(), writers.end(), &reader);
  if (after == writers.begin()) return nullptr;
  const auto last = after - 1;
  if (reg < kFirstConstant) return *last;  // A temporary holds what the steps just before left in it.
  // Functions share registers, but each one's steps lie together.
  const auto is_own = [&](const Step* writer) { return writer->function == reader.function; };
  const bool has_others = (last != writers.begin() && is_own(last[-1])) || (after != writers.end() && is_own(*after));
  return is_own(*last) && !has_others ? *last : nullptr;
}

std::uint64_t DataFlow::place_of(const Step& access) const {
  return number_of(access.address.base, access, kAddressDepth) + static_cast<std::uint32_t>(access.address.offset);
}

/// A constant's value, or else a hash of how the register is computed. Copies, such as cvta, do not count.
std::uint64_t DataFlow::number_of(RegisterIndex reg, const Step& reader, int depth) const {
  if (const std::optional<std::uint32_t> constant = constant_in(reg)) return *constant;
  const Step* const writer = depth != 0 ? writer_of(reg, reader) : nullptr;
  StateHash hash;
  if (!computes(writer)) {
    hash.add(std::size_t{reader.function} << 32 | reg);
    return hash.value();
  }
  if (writer->opcode == Opcode::copy) return number_of(writer->operands[1], *writer, depth - 1);
  hash.add(std::hash<Handler>()(writer->run));
  for (const RegisterIndex argument : arguments_of(*writer)) hash.add(number_of(argument, *writer, depth - 1));
  return hash.value();
}

bool DataFlow::is_on_stack(const Step& access) const { return is_on_stack(access.address.base, access, kAddressDepth); }

bool DataFlow::is_on_stack(RegisterIndex reg, const Step& reader, int depth) const {
  if (reg == kFramePointer) return true;
  const Step* const writer = depth != 0 ? writer_of(reg, reader) : nullptr;
  return computes(writer) && std::any_of(writer->sources.begin(), writer->sources.end(),
                                         [&](RegisterIndex source) { return is_on_stack(source, *writer, depth - 1); });
}

std::optional<Loop> DataFlow::innermost_loop(std::size_t step) const {
  std::optional<Loop> innermost;
  for (const Loop& loop : loops_) {
    if (loop.contains(step) && (!innermost || loop.first >= innermost->first)) innermost = loop;
  }
  return innermost;
}

bool DataFlow::has_same_address_throughout(const Step& access, const Loop& loop) const {
  return is_invariant(access.address.base, access, loop, kAddressDepth);
}

bool DataFlow::is_invariant(RegisterIndex reg, const Step& reader, const Loop& loop, int depth) const {
  const auto from_loop = std::lower_bound(writers_[reg].begin(), writers_[reg].end(), &steps_[loop.first]);
  if (reg >= kFirstConstant && (from_loop == writers_[reg].end() || *from_loop > &steps_[loop.last])) return true;
  const Step* const writer = depth != 0 ? writer_of(reg, reader) : nullptr;
  return computes(writer) && std::all_of(writer->sources.begin(), writer->sources.end(), [&](RegisterIndex source) {
           return is_invariant(source, *writer, loop, depth - 1);
         });
}

void DataFlow::derive(const Step& step, std::set<RegisterIndex>& derived) {
  const auto is_derived = [&](RegisterIndex reg) { return derived.contains(reg); };
  const bool derives = is_derived(step.guard) || std::any_of(step.sources.begin(), step.sources.end(), is_derived);
  for (const RegisterIndex reg : step.results) {
    if (derives) derived.insert(reg);
    if (!derives && reg < kFirstConstant) derived.erase(reg);  // The next statement reuses the temporaries.
  }
}

}  // namespace cubin::emulator
