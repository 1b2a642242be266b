#include "image/demangled_size.hpp"

#include <llvm/Demangle/ItaniumDemangle.h>
#include <llvm/Support/Allocator.h>

#include <unordered_map>

namespace cubin::image {
namespace {

namespace itanium = llvm::itanium_demangle;

/// Makes the demangler's nodes, and gives each the size of all that is below it.
class WeighingAllocator {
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

}  // namespace

double demangled_size(std::string_view symbol) {
  itanium::ManglingParser<WeighingAllocator> parser(symbol.data(), symbol.data() + symbol.size());
  const itanium::Node* const root = parser.parse();
  return parser.ASTAllocator.size_of(root);
}

}  // namespace cubin::image
