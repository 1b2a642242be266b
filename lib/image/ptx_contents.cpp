#include "image/ptx_contents.hpp"

#include <unordered_map>
#include <unordered_set>

#include "numeric/type_names.hpp"
#include "ptx/parser.hpp"
#include "support/error.hpp"

namespace cubin::image {
namespace {

ParameterKind kind_of(const ptx::Variable& parameter) {
  if (parameter.is_pointer) return ParameterKind::pointer;
  if (!parameter.is_scalar) return ParameterKind::unknown;
  switch (parameter.type.kind) {
    case ptx::Type::Kind::floating: return ParameterKind::floating;
    case ptx::Type::Kind::signed_integer:
    case ptx::Type::Kind::unsigned_integer:
      return parameter.type.size == 8 ? ParameterKind::integer_or_pointer : ParameterKind::integer;
    default: return ParameterKind::unknown;
  }
}

std::vector<Parameter> parameters_of(const ptx::Function& function) {
  std::vector<Parameter> parameters;
  std::uint64_t end = 0;
  for (const ptx::Variable& declared : function.parameters) {
    Parameter parameter{align_up(end, declared.alignment), declared.size(), kind_of(declared)};
    if (parameter.kind != ParameterKind::unknown) parameter.declared_type = "." + std::string(declared.type.name);
    if (parameter.kind == ParameterKind::floating)
      parameter.float_type = numeric::parse_type(declared.type.name)->element;
    end = parameter.offset + parameter.size;
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

/// Adds up the shared variables that a kernel, and the functions that it may call, refer to.
class SharedMemoryCounter {
 public:
  explicit SharedMemoryCounter(const ptx::Module& module) {
    for (const ptx::Function& function : module.functions) {
      if (function.body && !function.is_kernel) functions_.emplace(function.name, &function);
    }
    for (const ptx::Variable& variable : module.variables) {
      if (variable.space == ptx::Space::shared) variables_.emplace(variable.name, &variable);
    }
  }

  [[nodiscard]] std::uint64_t count(const ptx::Function& kernel) const {
    std::uint64_t total = 0;
    const auto add = [&](const ptx::Variable& variable) {
      if (variable.size() != 0) total = align_up(total, variable.alignment) + variable.size();
    };
    std::unordered_set<std::string_view> seen;
    for (std::vector<const ptx::Function*> pending{&kernel}; !pending.empty();) {
      const ptx::Function& function = *pending.back();
      pending.pop_back();
      for (const ptx::Variable& variable : function.shared_variables) add(variable);
      for (const std::string_view name : function.mentioned) {
        if (!seen.insert(name).second) continue;
        if (const auto found = variables_.find(name); found != variables_.end()) add(*found->second);
        if (const auto found = functions_.find(name); found != functions_.end()) pending.push_back(found->second);
      }
    }
    return total;
  }

 private:
  std::unordered_map<std::string_view, const ptx::Function*> functions_;
  std::unordered_map<std::string_view, const ptx::Variable*> variables_;
};

}  // namespace

std::string_view ptx_text(ByteView bytes) {
  const std::string_view text = as_text(bytes);
  return text.substr(0, text.find('\0'));
}

Image ptx_at(ByteView bytes) {
  const std::string_view text = ptx_text(bytes);
  const std::string_view target = ptx::parse_module(text).target;
  const std::optional<Architecture> architecture = Architecture::parse(target);
  if (!architecture) refuse("the PTX has an unknown target, `{}`", target);
  return Image::bare(Kind::ptx, *architecture, as_bytes(text));
}

Contents read_ptx(ByteView bytes) {
  const ptx::Module module = ptx::parse_module(ptx_text(bytes));
  Contents contents;
  const SharedMemoryCounter shared(module);
  for (const ptx::Function& function : module.functions) {
    if (!function.is_kernel || !function.body) continue;
    const ptx::LaunchDirectives& directives = function.directives;
    Kernel& kernel = contents.kernels.emplace_back();
    kernel.symbol = function.name;
    kernel.parameters = parameters_of(function);
    kernel.constraints = {directives.maxntid,        directives.reqntid,         directives.reqnctapercluster,
                          directives.maxclusterrank, directives.explicitcluster, directives.blocksareclusters};
    kernel.static_shared = shared.count(function);
  }
  for (const ptx::Variable& variable : module.variables) {
    if (variable.is_extern || (variable.space != ptx::Space::global && variable.space != ptx::Space::constant))
      continue;
    const auto space = variable.space == ptx::Space::global ? Global::Space::global : Global::Space::constant;
    contents.globals.push_back({std::string(variable.name), space, variable.size()});
  }
  return contents;
}

}  // namespace cubin::image
