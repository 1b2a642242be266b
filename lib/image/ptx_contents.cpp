#include "image/ptx_contents.hpp"

#include <unordered_map>
#include <utility>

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
  SharedMemoryCounter(const ptx::Module& module, std::uint64_t text_size) : uses_left_(kUsesPerByte * text_size) {
    for (const ptx::Variable& variable : module.variables) {
      if (variable.space == ptx::Space::shared && variable.size() != 0) symbols_[variable.name].variables = {variable};
    }
    has_any_outside_kernels_ = !symbols_.empty();
    for (const ptx::Function& function : module.functions) {
      if (!function.body || function.is_kernel) continue;
      const Symbol& added = symbols_[function.name] = {ptx::shared_variables_in(*function.body), &*function.body};
      has_any_outside_kernels_ |= !added.variables.empty();
    }
  }

  [[nodiscard]] std::uint64_t count(const ptx::Excerpt& kernel_body) {
    std::uint64_t total = 0;
    const auto add_variables = [&](const Symbol& symbol) {
      spend(symbol.variables.size());
      for (const ptx::Variable& variable : symbol.variables) {
        if (variable.size() != 0) total = align_up(total, variable.alignment) + variable.size();
      }
    };
    Symbol kernel{ptx::shared_variables_in(kernel_body), &kernel_body};
    for (std::vector<Symbol*> pending{&kernel}; !pending.empty();) {
      Symbol& function = *pending.back();
      pending.pop_back();
      add_variables(function);
      if (!has_any_outside_kernels_) break;  // The usual case, which spares reading every instruction.
      if (!function.uses) function.uses = symbols_in(*function.body);
      spend(function.uses->size());
      for (Symbol* const used : *function.uses) {
        if (std::exchange(used->last_kernel, &kernel_body) == &kernel_body) continue;
        used->body != nullptr ? pending.push_back(used) : add_variables(*used);
      }
    }
    return total;
  }

 private:
  static constexpr std::uint64_t kUsesPerByte = 16;

  /// A function and its own shared variables, or one shared variable of the module.
  struct Symbol {
    std::vector<ptx::Variable> variables;
    const ptx::Excerpt* body = nullptr;
    std::optional<std::vector<Symbol*>> uses{};
    const ptx::Excerpt* last_kernel = nullptr;  ///< The last that has reached it.
  };

  std::vector<Symbol*> symbols_in(const ptx::Excerpt& body) {
    std::vector<Symbol*> symbols;
    for (const std::string_view name : ptx::names_in(body)) {
      if (const auto found = symbols_.find(name); found != symbols_.end()) symbols.push_back(&found->second);
    }
    return symbols;
  }

  /// Every kernel may reach every function, which would take quadratic time.
  void spend(std::uint64_t uses) {
    if (uses > uses_left_)
      refuse("the calls that its kernels reach come to over {} for each of its bytes", kUsesPerByte);
    uses_left_ -= uses;
  }

  std::unordered_map<std::string_view, Symbol> symbols_;
  std::uint64_t uses_left_;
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
  SharedMemoryCounter shared(module, bytes.size());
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
