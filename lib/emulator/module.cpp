#include "emulator/module.hpp"

#include <bit>

#include "emulator/address_map.hpp"
#include "ptx/constants.hpp"
#include "ptx/parser.hpp"
#include "support/error.hpp"

namespace cubin::emulator {

Module::Module(std::string text, Memory& memory)
    : text_(std::move(text)), syntax_(ptx::parse_module(text_)), memory_(memory) {
  for (std::size_t index = 0; index < syntax_.functions.size(); ++index) {
    const ptx::Function& function = syntax_.functions[index];
    if (function.body) addresses_[function.name] = kFunctionBase + index * kFunctionSpacing;
    if (!function.body && function.name == "malloc") heap_.emplace(memory);
  }
  std::vector<std::pair<const ptx::Variable*, std::uint8_t*>> allocated;
  for (const ptx::Variable& variable : syntax_.variables) {
    const bool is_constant = variable.space == ptx::Space::constant;
    if (variable.is_extern || (variable.space != ptx::Space::global && !is_constant)) continue;
    const RegionRequest request{
        .name = std::string(variable.name), .size = variable.size(), .is_constant = is_constant};
    Memory::Allocation& allocation = variables_.emplace_back(memory, request);
    addresses_[variable.name] = allocation.address();
    if (variable.type.kind != ptx::Type::Kind::opaque) allocated.emplace_back(&variable, allocation.storage().values());
  }
  for (const auto& [variable, data] : allocated) initialize(*variable, data);  // They may hold each other's addresses.
}

void Module::initialize(const ptx::Variable& variable, std::uint8_t* data) {
  for (const ptx::InitialValue& value : ptx::parse_initial_values(variable)) {
    std::uint64_t bits = value.constant.bits_as(variable.type);
    if (!value.symbol.empty()) {
      // An undefined one, such as __cxa_pure_virtual, is null: using it is a fault, and having it is not.
      const std::uint64_t address = address_of(value.symbol).value_or(0);
      if (is_function_address(address)) functions_in_variables_.push_back(address);
      bits += address;
    }
    if (value.mask != 0) bits = (bits & value.mask) >> std::countr_zero(value.mask);
    std::memcpy(data, &bits, std::min<std::size_t>(variable.type.size, sizeof bits));
    data += variable.type.size;
  }
}

std::optional<std::uint64_t> Module::address_of(std::string_view name) const {
  const auto found = addresses_.find(name);
  return found != addresses_.end() ? std::optional(found->second) : std::nullopt;
}

const ptx::Function& Module::function_at(std::uint64_t address) const {
  return syntax_.functions.at((address - kFunctionBase) / kFunctionSpacing);
}

}  // namespace cubin::emulator
