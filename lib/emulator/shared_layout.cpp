#include "emulator/shared_layout.hpp"

#include <algorithm>

#include "ptx/body_summary.hpp"
#include "support/bytes.hpp"

namespace cubin::emulator {
namespace {

bool has_simple_layout(const ptx::Module& module, const std::vector<ptx::Variable>& in_kernel) {
  const auto is_static = [](const ptx::Variable& each) { return each.space == ptx::Space::shared && each.size() != 0; };
  const auto declares_shared = [](const ptx::Function& each) {
    return !each.is_kernel && each.body && ptx::may_declare(*each.body, ".shared");
  };
  const auto is_family = [](const ptx::Variable& each) { return each.family_size != 0; };
  return !module.is_for_debugging && std::ranges::none_of(module.variables, is_static) &&
         std::ranges::none_of(module.functions, declares_shared) && std::ranges::none_of(in_kernel, is_family);
}

}  // namespace

SharedLayout::SharedLayout(const ptx::Module& module, const ptx::Function& kernel,
                           const std::function<bool(std::string_view)>& is_mentioned) {
  const std::vector<ptx::Variable> variables = ptx::shared_variables_in(kernel.body.value());
  if (variables.empty() || !has_simple_layout(module, variables)) return;
  std::uint64_t dynamic_alignment = 16;
  for (const ptx::Variable& variable : module.variables) {
    if (variable.space == ptx::Space::shared) dynamic_alignment = std::max(dynamic_alignment, variable.alignment);
  }
  std::uint64_t end = 0;
  for (const ptx::Variable& variable : variables) {
    if (variable.size() == 0) {
      dynamic_alignment = std::max(dynamic_alignment, variable.alignment);
    } else if (is_mentioned(variable.name)) {
      const std::uint64_t offset = align_up(end, variable.alignment);
      offsets_[variable.name.data()] = align_up(offset, 4) % kPeriod;
      end = offset + variable.size();
    }
  }
  dynamic_offset_ = align_up(end, dynamic_alignment) % kPeriod;
}

std::uint32_t SharedLayout::offset_of(const ptx::Variable& variable) const {
  const auto found = offsets_.find(variable.name.data());
  return found != offsets_.end() ? found->second : 0;
}

}  // namespace cubin::emulator
