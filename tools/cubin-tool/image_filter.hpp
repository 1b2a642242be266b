// Selects a file's images (its cubins, PTX and AMD code objects) by architecture and by kernel.
#pragma once

#include "report/inventory.hpp"
#include "support/input_file.hpp"

namespace cubin::tool {

/// sm_90 matches cubins and PTX for sm_90 and sm_90a; sm_90a matches only sm_90a; compute_90 matches only PTX.
/// CMake's 90-real matches only cubins, and its 90-virtual only PTX.
/// gfx90a matches that processor with any features; gfx90a:xnack- must match exactly.
class ArchitectureFilter {
 public:
  ArchitectureFilter(std::string_view option, std::string_view text);

  [[nodiscard]] bool accepts(const image::Image& image) const;
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const image::Architecture& architecture() const { return architecture_; }
  [[nodiscard]] std::optional<image::Kind> kind() const { return kind_; }

 private:
  std::string text_;
  image::Architecture architecture_;
  std::optional<image::Kind> kind_;
};

/// Each value of the option may be a list, as CMake writes one: 80-real;90.
std::vector<ArchitectureFilter> parse_filters(std::string_view option, std::span<const std::string> lists);

/// The input and the filters of `inspect` and `extract`.
struct ImageFilter {
  std::string path;
  std::vector<std::string> architectures;
  std::vector<std::string> kernels;  ///< Globs.

  /// The images that suit the architectures and, if `by_kernel`, have one of the kernels. Refuses if there is none.
  [[nodiscard]] std::vector<report::NumberedImage> choose(const InputFile& file, bool by_kernel) const;

  /// If `kernels` is given, the result has only the matching kernels, and no variables. It is empty for IR.
  [[nodiscard]] image::Contents contents_of(const image::Image& image) const;

  [[noreturn]] void refuse_kernels() const;
};

}  // namespace cubin::tool
