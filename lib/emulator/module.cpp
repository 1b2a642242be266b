#include "emulator/module.hpp"

#include <bit>

#include "emulator/address_map.hpp"
#include "ptx/body_summary.hpp"
#include "ptx/parser.hpp"
#include "support/error.hpp"

namespace cubin::emulator {

Module::Module(std::string text, Memory& memory, bool may_be_linked)
    : text_(std::move(text)), syntax_(ptx::parse_module(text_)), memory_(memory), may_be_linked_(may_be_linked) {
  for (std::size_t index = 0; index < syntax_.functions.size(); ++index) {
    const ptx::Function& function = syntax_.functions[index];
    if (function.body) addresses_[function.name] = kFunctionBase + index * kFunctionSpacing;
    if (!function.body) note_prototype(function.name);
  }
  for (const auto& [alias, function] : syntax_.aliases) {
    if (const std::optional<std::uint64_t> address = address_of(function)) addresses_[alias] = *address;
  }
  std::vector<std::pair<const ptx::Variable*, Memory::Allocation*>> allocated;
  for (const ptx::Variable& variable : syntax_.variables) {
    declarations_.emplace(variable.name, &variable);
    Memory::Allocation* const allocation = allocate(variable);
    if (allocation == nullptr) continue;
    addresses_[variable.name] = allocation->address();
    allocated.emplace_back(&variable, allocation);
  }
  for (const auto& [variable, allocation] : allocated)  // They may hold each other's addresses.
    initialize(*variable, *allocation, [this](std::string_view name) { return address_of(name); });
  for (const ptx::Function& function : syntax_.functions) add_inner_declarations(function);
}

void Module::note_prototype(std::string_view name) {
  if (name == "malloc" && !heap_) heap_.emplace(memory_);
}

Memory::Allocation* Module::allocate(const ptx::Variable& variable) {
  const bool is_constant = variable.space == ptx::Space::constant;
  if (variable.is_extern || (variable.space != ptx::Space::global && !is_constant)) return nullptr;
  return &variables_.emplace_front(
      memory_, RegionRequest{.name = std::string(variable.name), .size = variable.size(), .is_constant = is_constant});
}

/// Like the module's own, these variables keep their values from launch to launch, whichever kernel reaches them.
void Module::add_inner_declarations(const ptx::Function& function) {
  const auto may_declare = [&](std::string_view directive) { return ptx::may_declare(*function.body, directive); };
  if (!function.body || !(may_declare(".global") || may_declare(".const") || may_declare(".func"))) return;
  const ptx::Body body = ptx::parse_body(function);
  for (const std::string_view name : body.prototypes) note_prototype(name);

  std::vector<std::pair<const ptx::Variable*, Memory::Allocation*>> allocated;
  for (const ptx::Scope& scope : body.scopes) {
    for (const auto& [name, variable] : scope.variables) {
      Memory::Allocation* const allocation = allocate(variable);
      if (allocation == nullptr) continue;
      inner_addresses_[{&function, variable.scope, std::string(name)}] = allocation->address();
      allocated.emplace_back(&variable, allocation);
    }
  }
  for (const auto& [variable, allocation] : allocated) {
    initialize(*variable, *allocation, [&, scope = variable->scope](std::string_view name) {
      const ptx::Variable* const inner = body.find_variable(scope, name);
      return inner != nullptr ? address_of(function, *inner) : address_of(name);
    });
  }
}

template <typename Find>
void Module::initialize(const ptx::Variable& variable, Memory::Allocation& allocation, const Find& find) {
  if (variable.type.kind == ptx::Type::Kind::opaque) return;
  std::uint8_t* data = allocation.storage().values();
  for (const ptx::InitialValue& value : ptx::parse_initial_values(variable)) {
    std::uint64_t bits = value.constant.bits;
    if (!value.symbol.empty()) {
      // An undefined one, such as __cxa_pure_virtual, is null: using it is a fault, and having it is not.
      const std::uint64_t address = find(value.symbol).value_or(0);
      if (is_function_address(address)) functions_in_variables_.push_back(address);
      bits += address;
    }
    if (value.mask != 0) bits = (bits & value.mask) >> std::countr_zero(value.mask);
    std::memcpy(data, &bits, std::min<std::size_t>(variable.type.size, sizeof bits));
    data += variable.type.size;
  }
}

const ptx::Variable* Module::find_variable(std::string_view name) const {
  const auto found = declarations_.find(name);
  return found != declarations_.end() ? found->second : nullptr;
}

std::optional<std::uint64_t> Module::address_of(std::string_view name) const {
  const auto found = addresses_.find(name);
  return found != addresses_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<std::uint64_t> Module::address_of(const ptx::Function& function, const ptx::Variable& variable) const {
  const auto found = inner_addresses_.find({&function, variable.scope, std::string(variable.name)});
  return found != inner_addresses_.end() ? std::optional(found->second) : std::nullopt;
}

const ptx::Function& Module::function_at(std::uint64_t address) const {
  return syntax_.functions.at((address - kFunctionBase) / kFunctionSpacing);
}

}  // namespace cubin::emulator
