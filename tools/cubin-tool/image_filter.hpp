// How options choose among a file's images.
#pragma once

#include "report/inventory.hpp"
#include "support/input_file.hpp"

namespace cubin::tool {

/// sm_90 stands for what was built for sm_90, sm_90a or their PTX; sm_90a only for that; compute_90 only for PTX.
/// gfx90a stands for it with any features, and gfx90a:xnack- only for that.
class ArchitectureFilter {
 public:
  ArchitectureFilter(std::string_view option, std::string_view text);

  [[nodiscard]] bool accepts(const image::Image& image) const;
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  image::Architecture architecture_;
};

/// The input and the filters of `inspect` and `extract`.
struct ImageFilter {
  std::string path;
  std::vector<std::string> architectures;
  std::vector<std::string> kernels;  ///< Globs.

  /// The images that suit the architectures and, if `by_kernel`, have one of the kernels. Refuses if there is none.
  [[nodiscard]] std::vector<report::NumberedImage> choose(const InputFile& file, bool by_kernel) const;

  /// With only the kernels that were asked for, and then without variables. Empty for LTO IR.
  [[nodiscard]] image::Contents contents_of(const image::Image& image) const;

  [[noreturn]] void refuse_kernels() const;
};

}  // namespace cubin::tool
