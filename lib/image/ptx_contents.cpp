#include "image/ptx_contents.hpp"

#include <unordered_map>
#include <unordered_set>

#include "numeric/type_names.hpp"
#include "ptx/body_summary.hpp"
#include "ptx/parser.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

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

TextureReads texture_reads_in(const ptx::Excerpt& body) {
  TextureReads reads;
  for (const std::string_view opcode : ptx::opcodes_in(body, "tex.")) {
    const bool is_1d = opcode.find(".1d.") != std::string_view::npos;
    (!is_1d ? reads.has_others : opcode.ends_with(".s32") ? reads.fetches_1d : reads.samples_1d) = true;
  }
  return reads;
}

/// Adds up the shared variables that a kernel, and the functions that it may call, refer to.
class SharedMemoryCounter {
 public:
  explicit SharedMemoryCounter(const ptx::Module& module) {
    for (const ptx::Variable& variable : module.variables) {
      if (variable.space == ptx::Space::shared && variable.size() != 0) variables_.emplace(variable.name, &variable);
    }
    has_any_outside_kernels_ = !variables_.empty();
    for (const ptx::Function& function : module.functions) {
      if (!function.body || function.is_kernel) continue;
      const Function& added =
          functions_[function.name] = {*function.body, ptx::shared_variables_in(*function.body), {}};
      has_any_outside_kernels_ |= !added.variables.empty();
    }
  }

  [[nodiscard]] std::uint64_t count(const ptx::Excerpt& kernel_body) {
    std::uint64_t total = 0;
    const auto add = [&](const ptx::Variable& variable) {
      if (variable.size() != 0) total = align_up(total, variable.alignment) + variable.size();
    };
    Function kernel{kernel_body, ptx::shared_variables_in(kernel_body), {}};
    std::unordered_set<std::string_view> seen;
    for (std::vector<Function*> pending{&kernel}; !pending.empty();) {
      Function& function = *pending.back();
      pending.pop_back();
      for (const ptx::Variable& variable : function.variables) add(variable);
      if (!has_any_outside_kernels_) break;  // The usual case, which spares reading every instruction.
      if (!function.names) function.names = ptx::names_in(function.body);
      for (const std::string_view name : *function.names) {
        if (!seen.insert(name).second) continue;
        if (const auto found = variables_.find(name); found != variables_.end()) add(*found->second);
        if (const auto found = functions_.find(name); found != functions_.end()) pending.push_back(&found->second);
      }
    }
    return total;
  }

 private:
  struct Function {
    ptx::Excerpt body;
    std::vector<ptx::Variable> variables;
    std::optional<std::vector<std::string_view>> names;
  };

  std::unordered_map<std::string_view, Function> functions_;
  std::unordered_map<std::string_view, const ptx::Variable*> variables_;
  bool has_any_outside_kernels_ = false;
};

}  // namespace

std::string_view ptx_text(ByteView bytes) { return up_to_nul(as_text(bytes)); }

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
  SharedMemoryCounter shared(module);
  for (const ptx::Function& function : module.functions) {
    if (function.body) contents.code_bytes += function.body->text.size();
    if (!function.is_kernel || !function.body) continue;
    const ptx::LaunchDirectives& directives = function.directives;
    Kernel& kernel = contents.kernels.emplace_back();
    kernel.symbol = function.name;
    kernel.parameters = parameters_of(function);
    kernel.constraints = {directives.maxntid,        directives.reqntid,         directives.reqnctapercluster,
                          directives.maxclusterrank, directives.explicitcluster, directives.blocksareclusters};
    kernel.static_shared = shared.count(*function.body);
    kernel.texture_reads = texture_reads_in(*function.body);
    kernel.code_offset = static_cast<std::uint64_t>(function.body->text.data() - as_text(bytes).data());
    kernel.code_size = function.body->text.size();
  }
  for (const ptx::Variable& variable : module.variables) {
    if (variable.is_extern || (variable.space != ptx::Space::global && variable.space != ptx::Space::constant))
      continue;
    const auto space = variable.space == ptx::Space::global ? Global::Space::global : Global::Space::constant;
    contents.globals.push_back({std::string(variable.name), space, variable.size()});
    if (space == Global::Space::constant)
      contents.constant_bytes = align_up(contents.constant_bytes, variable.alignment) + variable.size();
  }
  return contents;
}

}  // namespace cubin::image
