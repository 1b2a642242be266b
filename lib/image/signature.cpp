#include "image/signature.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/Demangle/ItaniumDemangle.h>
#include <llvm/Support/Allocator.h>

#include <cstdlib>
#include <memory>
#include <unordered_map>

#include "numeric/type_names.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace cubin::image {
namespace {

namespace itanium = llvm::itanium_demangle;

/// Allocates the demangler's nodes, and records the size of the subtree under each.
class MeasuringAllocator {
 public:
  // NOLINTBEGIN(readability-identifier-naming): the demangler calls these.
  void reset() { sizes_.clear(); }

  void* allocateNodeArray(std::size_t count) { return memory_.Allocate<itanium::Node*>(count); }

  template <typename Made, typename... Parts>
  Made* makeNode(Parts&&... parts) {
    double size = (1.0 + ... + size_of(parts));
    if constexpr (std::is_same_v<Made, itanium::ParameterPack>)
      longest_pack_ = std::max(longest_pack_, length_of(parts...));
    if constexpr (std::is_same_v<Made, itanium::ParameterPackExpansion>) size *= longest_pack_;
    Made* const node = new (memory_.Allocate<Made>()) Made(std::forward<Parts>(parts)...);
    sizes_[node] = size;
    return node;
  }
  // NOLINTEND(readability-identifier-naming)

  template <typename Part>
  [[nodiscard]] double size_of(const Part& part) const {
    if constexpr (std::is_same_v<Part, itanium::NodeArray>) {
      double size = 0;
      for (const itanium::Node* node : part) size += size_of(node);
      return size;
    } else if constexpr (std::is_convertible_v<Part, const itanium::Node*>) {
      const auto found = sizes_.find(part);
      return found != sizes_.end() ? found->second : 0;
    } else if constexpr (requires { part.size(); }) {
      return static_cast<double>(part.size()) / 16;  // A long identifier counts as several.
    } else {
      return 0;
    }
  }

 private:
  static double length_of(const itanium::NodeArray& pack) { return static_cast<double>(pack.size()); }

  llvm::BumpPtrAllocator memory_;
  std::unordered_map<const itanium::Node*, double> sizes_;
  double longest_pack_ = 1;
};

/// Roughly how many parts the demangled name has, or 0 if it is not mangled. A symbol may refer back to its own parts,
/// and so expand exponentially; this measures it without printing it.
double demangled_size(std::string_view symbol) {
  itanium::ManglingParser<MeasuringAllocator> parser(symbol.data(), symbol.data() + symbol.size());
  const itanium::Node* const root = parser.parse();
  return parser.ASTAllocator.size_of(root);
}

std::string adopt(char* allocated) {
  const std::unique_ptr<char, decltype(&std::free)> owner(allocated, &std::free);
  return allocated != nullptr ? allocated : "";
}

bool is_pointer_type(std::string_view type) {
  const std::string plain = names::canonical(type);
  const bool points_to_array_or_function = plain.find("(*)") != std::string::npos && !plain.ends_with('>');
  return plain.ends_with('*') || plain.ends_with('&') || points_to_array_or_function;
}

void classify(const std::string& type, Parameter& parameter) {
  // In a lambda's name, nvcc's back-references may lead the demangler to another type.
  if (is_pointer_type(type) && parameter.size != sizeof(std::uint64_t)) return;
  parameter.declared_type = type;
  if (parameter.kind == ParameterKind::pointer && !is_pointer_type(type)) parameter.kind = ParameterKind::unknown;
  if (is_pointer_type(type)) {
    parameter.kind = ParameterKind::pointer;
    return;
  }
  // Only built-in types and the toolkit's own count: a user's struct may well be called `half` or `f32`.
  const std::string_view first_word = std::string_view(type).substr(0, type.find(' '));
  constexpr auto kKeywords = std::to_array<std::string_view>(
      {"bool", "char", "signed", "unsigned", "short", "int", "long", "float", "double"});
  if (!type.starts_with("__") && std::find(kKeywords.begin(), kKeywords.end(), first_word) == kKeywords.end()) return;
  if (const std::optional<numeric::NamedType> scalar = numeric::parse_type(type)) {
    parameter.kind = is_float(scalar->element) ? ParameterKind::floating : ParameterKind::integer;
    if (is_float(scalar->element)) parameter.float_type = scalar->element;
  }
}

bool is_too_large_to_print(std::string_view symbol) {
  constexpr double kMostParts = 1e6;
  // Each back-reference ends in an underscore or is `Dp`, and at most doubles the name. Most symbols have too few to
  // need measuring.
  const auto references = std::count_if(symbol.begin(), symbol.end(), [](char c) { return c == '_' || c == 'D'; });
  return references > 10 && demangled_size(symbol) > kMostParts;
}

std::vector<std::string> template_arguments(std::string_view name) {
  const std::size_t stem = without_template_arguments(name).size();
  return stem < name.size() ? names::split_list(name.substr(stem)) : std::vector<std::string>();
}

/// "3", "-1u", "(Mode)2", "true"
bool is_number(std::string_view argument) {
  if (argument.starts_with('(')) argument.remove_prefix(argument.rfind(')') + 1);
  return !argument.empty() &&
         (is_digit(argument.front()) || argument.front() == '-' || argument == "true" || argument == "false");
}

}  // namespace

std::string abbreviated(std::string name) {
  constexpr std::size_t kMaxLength = 160;
  for (int kept = 3; kept >= 0 && name.size() > kMaxLength; --kept) {
    std::string shorter;
    int depth = 0;
    for (const char c : name) {
      if (c == '>') --depth;
      if (depth <= kept) shorter += c;
      if (c == '<' && ++depth == kept + 1) shorter += "...";
    }
    name = std::move(shorter);
  }
  return name;
}

Signature demangle(const std::string& symbol) {
  llvm::ItaniumPartialDemangler demangler;
  if (!symbol.starts_with("_Z") || symbol.size() > names::kMaxSymbolLength || is_too_large_to_print(symbol) ||
      demangler.partialDemangle(symbol.c_str())) {
    return {symbol, std::nullopt};
  }
  if (!demangler.isFunction()) return {adopt(demangler.finishDemangle(nullptr, nullptr)), std::nullopt};
  return {adopt(demangler.getFunctionName(nullptr, nullptr)),
          names::split_list(adopt(demangler.getFunctionParameters(nullptr, nullptr)))};
}

void add_mangled_types(Kernel& kernel) {
  const Signature signature = demangle(kernel.symbol);
  if (!signature.parameters || signature.parameters->size() != kernel.parameters.size()) return;
  for (std::size_t index = 0; index < kernel.parameters.size(); ++index) {
    classify((*signature.parameters)[index], kernel.parameters[index]);
  }
}

void add_types_from(const Kernel& same_kernel, Kernel& kernel) {
  kernel.texture_reads = same_kernel.texture_reads;
  if (same_kernel.parameters.size() != kernel.parameters.size()) return;
  for (std::size_t index = 0; index < kernel.parameters.size(); ++index) {
    const Parameter& other = same_kernel.parameters[index];
    Parameter& parameter = kernel.parameters[index];
    if (parameter.kind != ParameterKind::unknown || parameter.size != other.size) continue;
    parameter = {parameter.offset, parameter.size, other.kind, other.float_type, other.declared_type};
  }
}

std::vector<const Kernel*> find_kernels(const std::vector<Kernel>& kernels, std::string_view wanted) {
  std::vector<std::string_view> symbols;
  symbols.reserve(kernels.size());
  for (const Kernel& kernel : kernels) symbols.emplace_back(kernel.symbol);
  std::vector<const Kernel*> found;
  for (const std::size_t index : names::find_symbols(symbols, wanted, demangle)) found.push_back(&kernels[index]);
  return found;
}

bool matches_kernel_glob(const std::string& glob, const std::string& symbol) {
  if (matches_glob(glob, symbol)) return true;
  const Signature signature = demangle(symbol);
  return matches_glob(glob, signature.name) || matches_glob(glob, signature.text()) || may_mean(glob, signature);
}

std::vector<const Kernel*> find_instances(const std::vector<Kernel>& kernels, std::string_view wanted) {
  const std::string name = parse_signature(wanted).name;
  const std::string_view stem = without_template_arguments(name);
  return name.ends_with('>') && !is_pattern(stem) ? find_kernels(kernels, stem) : std::vector<const Kernel*>();
}

bool names_a_number(std::string_view wanted, const Kernel& instance) {
  const std::vector<std::string> given = template_arguments(parse_signature(wanted).name);
  const std::vector<std::string> actual = template_arguments(demangle(instance.symbol).name);
  for (std::size_t index = 0; index < std::min(given.size(), actual.size()); ++index) {
    if (is_number(actual[index]) && !is_number(given[index]) && given[index] != "*") return true;
  }
  return false;
}

}  // namespace cubin::image
