#include "emulator/builder.hpp"

#include "support/error.hpp"

namespace cubin::emulator {
namespace {

constexpr std::uint64_t kMaxFrameBytes = std::uint64_t{512} << 10;

void count_mentions(std::span<const ptx::Operand> operands, std::unordered_map<std::string_view, unsigned>& mentions) {
  for (const ptx::Operand& operand : operands) {
    if (operand.name != "_") ++mentions[operand.name];
    count_mentions(operand.items, mentions);
  }
}

}  // namespace

RegisterIndex ProgramBuilder::add_constant(std::uint64_t bits) {
  std::vector<std::uint32_t>& values = program_.constants;
  values.insert(values.end(), {static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(bits >> 32)});
  return kFirstConstant + static_cast<RegisterIndex>(values.size() - 2);
}

RegisterIndex ProgramBuilder::constant(std::uint64_t bits) {
  const auto [entry, is_new] = constants_.try_emplace(bits);
  if (is_new) entry->second = add_constant(bits);
  return entry->second;
}

RegisterIndex ProgramBuilder::shared_address(std::uint64_t offset) {
  const auto [entry, is_new] = shared_addresses_.try_emplace(offset);
  if (is_new) entry->second = program_.shared_addresses.emplace_back(add_constant(offset));
  return entry->second;
}

void ProgramBuilder::set_shared_layout(SharedLayout layout) {
  shared_layout_ = std::move(layout);
  program_.dynamic_shared_address = kDynamicSharedBase + shared_layout_.dynamic_offset();
}

Symbol ProgramBuilder::shared(const ptx::Variable& variable) {
  if (variable.is_extern) return {Space::shared, program_.dynamic_shared_address, 0};
  const auto [entry, is_new] = shared_.try_emplace(&variable);
  if (!is_new) return entry->second;
  constexpr std::uint64_t kSmallestOperand = 128;
  const std::uint64_t address =
      has_wgmma_ && variable.size() >= kSmallestOperand ? place_for_wgmma(variable) : place_apart(variable);
  program_.shared_variables.push_back(
      {std::string(variable.name), static_cast<std::uint32_t>(address), static_cast<std::uint32_t>(variable.size())});
  return entry->second = {Space::shared, address, variable.size()};
}

std::uint64_t ProgramBuilder::place_apart(const ptx::Variable& variable) {
  const std::uint64_t address =
      align_up(std::max<std::uint64_t>(shared_end_, kStaticSharedBase), std::max(variable.alignment, kOverrunRange)) +
      shared_layout_.offset_of(variable);
  shared_end_ = address + variable.size() + 2 * kOverrunRange;
  if (shared_end_ > kBlockWindowSize)
    unsupported("the CPU device has no room for the shared variable {}", variable.name);
  return address;
}

/// What a wgmma may read must fit below kDescribedSharedEnd, with the dynamic shared memory. So these variables go down
/// from there, and have less room between them.
std::uint64_t ProgramBuilder::place_for_wgmma(const ptx::Variable& variable) {
  constexpr std::uint64_t kGap = 1024;
  const std::uint64_t alignment = std::max<std::uint64_t>(variable.alignment, SharedLayout::kPeriod);
  const std::uint64_t offset = shared_layout_.offset_of(variable);
  const std::uint64_t room = offset + variable.size() + kGap;
  if (room + alignment > described_start_)
    unsupported("the CPU device has no room for the shared variable {} within wgmma's reach", variable.name);
  return described_start_ = (described_start_ - room) / alignment * alignment + offset;
}

void ProgramBuilder::reserve_system_shared() {
  if (shared_.try_emplace(nullptr).second) program_.shared_variables.push_back({"reserved", 0, kDynamicSharedBase});
}

std::optional<Symbol> ProgramBuilder::find_module_symbol(std::string_view name) {
  if (const std::optional<std::uint64_t> address = module_.address_of(name)) return Symbol{Space::generic, *address};
  const ptx::Variable* const variable = module_.find_variable(name);
  if (variable != nullptr && variable->space == ptx::Space::shared) return shared(*variable);
  return std::nullopt;
}

FunctionBuilder::FunctionBuilder(ProgramBuilder& program, std::uint64_t address)
    : program_(program),
      address_(address),
      syntax_(program.module().function_at(address)),
      body_(ptx::parse_body(syntax_)) {
  function.name = syntax_.name;
  for (const ptx::Statement& statement : body_.statements) count_mentions(statement.operands, mentions_);
  count_mentions(body_.results, mentions_);
  if (syntax_.is_kernel && !program.module().may_be_linked()) {
    const auto is_mentioned = [this](std::string_view name) { return mentions_.contains(name); };
    program.set_shared_layout({program.module().syntax(), syntax_, is_mentioned});
  }
  for (const ptx::Variable& result : syntax_.results) function.results.push_back(slot_of(result));
  std::uint64_t end = 0;
  for (const ptx::Variable& parameter : syntax_.parameters) {
    if (!syntax_.is_kernel) {
      function.parameters.push_back(slot_of(parameter));
      continue;
    }
    const std::uint64_t offset = align_up(end, parameter.alignment);
    end = offset + parameter.size();
    if (end > kMaxFrameBytes) refuse("the parameters of {} are too large", syntax_.name);
    symbols_[{0, parameter.name}] = {Space::generic, kParameterBase + offset, parameter.size()};
    function.parameters.push_back({static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(parameter.size())});
  }
}

RegisterIndex FunctionBuilder::register_of(const ptx::Variable& declaration, std::string_view name) {
  if (!declaration.is_scalar) unsupported("the CPU device lacks arrays of registers, such as {}", name);
  const auto [entry, is_new] = registers_.try_emplace({&declaration, name}, kOwnRegister | function.register_count);
  if (is_new) function.register_count += function.variable_words.emplace_back((declaration.type.size + 3) / 4);
  return entry->second;
}

const ptx::Variable* FunctionBuilder::find_variable(std::size_t scope, std::string_view name) const {
  const ptx::Variable* const inner = body_.find_variable(scope, name);
  return inner != nullptr ? inner : program_.module().find_variable(name);
}

bool FunctionBuilder::is_used_elsewhere(std::string_view name) const {
  const auto found = mentions_.find(name);
  return found != mentions_.end() && found->second > 1;
}

Slot FunctionBuilder::allocate_slot(std::uint64_t size, std::uint64_t alignment) {
  const std::uint64_t offset = align_up(function.frame_size, alignment);
  if (offset + size > kMaxFrameBytes || alignment > kMaxFrameBytes) {
    unsupported("{} needs more than the 512 KiB of local memory that a thread may have", syntax_.name);
  }
  function.frame_size = static_cast<std::uint32_t>(offset + size);
  function.frame_alignment = std::max(function.frame_alignment, static_cast<std::uint32_t>(alignment));
  return {static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(size)};
}

Slot FunctionBuilder::slot_of(const ptx::Variable& variable) {
  const auto [entry, is_new] = symbols_.try_emplace({variable.scope, variable.name});
  if (is_new) {
    // Compilers read a parameter with the widest access that its size allows, whatever alignment they declared.
    const std::uint64_t natural =
        variable.space == ptx::Space::param ? std::bit_floor(std::min<std::uint64_t>(variable.size(), 16)) : 1;
    entry->second = {Space::local, allocate_slot(variable.size(), std::max(variable.alignment, natural)).offset,
                     variable.size()};
  }
  return {static_cast<std::uint32_t>(entry->second.address), static_cast<std::uint32_t>(entry->second.size)};
}

std::optional<Symbol> FunctionBuilder::find_symbol(std::size_t scope, std::string_view name) {
  const ptx::Variable* const variable = body_.find_variable(scope, name);
  if (variable == nullptr) {
    const std::optional<Symbol> symbol = program_.find_module_symbol(name);
    const bool is_function = symbol && symbol->space == Space::generic && is_function_address(symbol->address);
    if (is_function && !program_.module().function_at(symbol->address).is_kernel) callees.insert(symbol->address);
    return symbol;
  }
  if (variable->space == ptx::Space::reg) return std::nullopt;
  if (variable->space == ptx::Space::global || variable->space == ptx::Space::constant) {
    const std::optional<std::uint64_t> address = program_.module().address_of(syntax_, *variable);
    return address ? Symbol{Space::generic, *address} : program_.find_module_symbol(name);
  }
  if (variable->space == ptx::Space::shared) return program_.shared(*variable);
  slot_of(*variable);
  return symbols_.at({variable->scope, variable->name});
}

}  // namespace cubin::emulator
