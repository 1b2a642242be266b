#include "emulator/written_regions.hpp"

namespace cubin::emulator {
namespace {

class RootFinder {
 public:
  explicit RootFinder(const Program& program)
      : program_(program), writers_(program.register_count), is_followed_(program.steps.size()) {
    for (const Step& step : program.steps) {
      for (const RegisterIndex reg : step.results) writers_[reg].push_back(&step);
    }
  }

  StoreRoots run() {
    for (const Step& step : program_.steps) {
      // Of the asynchronous steps, commits and waits have no access. A bulk copy's has a proxy, but no size.
      const bool copies =
          step.opcode == Opcode::async && (step.access.size != 0 || step.access.proxy != Proxy::generic);
      const bool writes = step.opcode == Opcode::store || step.opcode == Opcode::atomic || copies;
      if (!writes || step.access.space == Space::shared || step.access.space == Space::local) continue;
      roots_.has_others |= step.access.proxy == Proxy::tensor_map;  // The map says where the box goes.
      roots_.addresses.push_back(step.address.offset);
      follow(step.address.base + 1, step);
    }
    while (!pending_.empty()) {
      const Step& step = *pending_.back();
      pending_.pop_back();
      visit(step);
    }
    return std::move(roots_);
  }

 private:
  /// Only an address's upper word is followed, since that alone tells one region from another.
  void follow(RegisterIndex reg, const Step& reader) {
    if (const std::size_t index = reg - kFirstConstant; index < program_.constants.size())
      return roots_.addresses.push_back(std::uint64_t{program_.constants[index]} << 32);
    std::vector<const Step*>& writers = writers_[reg];
    auto begin = writers.begin();
    auto end = writers.end();
    if (reg < kFirstConstant) {  // A temporary, which holds what the steps just before left in it.
      end = std::lower_bound(begin, end, &reader);
      if (end != begin) begin = end - 1;
    }
    std::for_each(begin, end, [&](const Step* writer) {
      const auto index = static_cast<std::size_t>(writer - program_.steps.data());
      if (!is_followed_[index]) pending_.push_back(writer);
      is_followed_[index] = true;
    });
    if (reg >= kFirstConstant) writers.clear();  // The next reader need not pass over them again.
  }

  void visit(const Step& step) {
    if (step.opcode == Opcode::compute && step.results.size() == 2) {
      // What is computed from single words only, such as an index times a size, is no address.
      for (std::size_t index = 1; index < step.operands.size(); ++index) {
        const RegisterIndex upper = step.operands[index] + 1;
        const bool is_wide = std::find(step.sources.begin(), step.sources.end(), upper) != step.sources.end();
        if (is_wide || upper - kFirstConstant < program_.constants.size()) follow(upper, step);
      }
    } else if (step.opcode == Opcode::compute || step.opcode == Opcode::copy) {
      for (std::size_t index = 1; index < step.operands.size(); ++index) follow(step.operands[index], step);
    } else if (step.opcode == Opcode::load && step.address.offset - kParameterBase < kLowWindowSize) {
      roots_.parameters.push_back({static_cast<std::uint32_t>(step.address.offset - kParameterBase), step.access.size});
    } else if (step.opcode != Opcode::special && (step.opcode != Opcode::load || step.access.size >= 8)) {
      roots_.has_others = true;
    }
  }

  const Program& program_;
  std::vector<std::vector<const Step*>> writers_;  // By register, in order.
  std::vector<bool> is_followed_;                  // By step.
  std::vector<const Step*> pending_;
  StoreRoots roots_;
};

}  // namespace

StoreRoots find_store_roots(const Program& program) { return RootFinder(program).run(); }

void mark_read_only_regions(const Launch& launch) {
  const Memory& memory = launch.module.memory();
  const StoreRoots& roots = launch.program.store_roots;
  for (const Region& region : memory.regions())
    region.set_read_only(region.is_constant || region.is_input || !roots.has_others);

  const auto mark_written = [&](std::uint64_t address) {
    if (const Region* const region = memory.region_near(address)) region->set_read_only(region->is_constant);
  };
  std::for_each(roots.addresses.begin(), roots.addresses.end(), mark_written);
  for (const Slot& slot : roots.parameters) {
    for (std::uint64_t offset = slot.offset / 8 * 8;
         offset < slot.offset + slot.size && offset + 8 <= launch.parameters.size(); offset += 8)
      mark_written(read_at<std::uint64_t>(launch.parameters, offset, "a parameter"));
  }
}

}  // namespace cubin::emulator
