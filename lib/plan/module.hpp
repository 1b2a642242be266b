// A spec's module, narrowed to the images that the device would run.
#pragma once

#include <map>

#include "cubin/compiler.hpp"
#include "image/synchronization.hpp"
#include "plan/parts.hpp"

namespace cubin::plan {

struct FoundKernel {
  image::Kernel kernel;
  const Part* part = nullptr;
  std::string ambiguity{};  ///< Not empty if another part has a different kernel of this name.
  image::Synchronization synchronization{};
};

class Module {
 public:
  /// If several parts have a kernel, the first is used. `instantiations` maps each template instance to its symbol.
  Module(std::string name, std::vector<Part> parts, std::map<std::string, std::string> instantiations = {});

  /// From GPU code, or a host file.
  static Module from_images(const InputFile& file, const Target& target);

  /// From a compiler's output. `name` is the source's, and `is_relocatable` says that it was compiled with -rdc.
  static Module from_compiled(const std::string& name, compiler::Output output, const Target& target,
                              bool is_relocatable = false);

  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }

  [[nodiscard]] const std::vector<image::Kernel>& kernels() const { return kernels_; }

  /// What its source may include. Empty for compiled code.
  [[nodiscard]] const std::vector<std::string>& headers() const { return headers_; }

  /// A line for each of the first kernels.
  [[nodiscard]] std::string kernel_listing() const;

  /// Refuses a name that matches no kernel, or several, and lists the candidates.
  [[nodiscard]] const FoundKernel& find_kernel(const std::string& wanted) const;

 private:
  [[nodiscard]] const image::Kernel& only_match(const std::string& wanted) const;
  [[nodiscard]] std::string ambiguity_of(const image::Kernel& kernel) const;

  std::string name_;
  std::vector<Part> parts_;
  std::map<std::string, std::string> instantiations_;
  std::vector<std::string> headers_;
  std::vector<image::Kernel> kernels_;
  std::map<std::string, std::vector<std::size_t>> parts_by_kernel_;
  mutable std::map<std::string, FoundKernel> found_;  // Each case of a sweep asks again.
};

bool has_source_extension(std::string_view path);

/// Goes by the file's extension, unless its contents are GPU code.
bool is_source(const InputFile& file);

/// The expression that makes a compiler instantiate the kernel, if its name has template arguments. A parameter list
/// picks among overloads. Empty for a `*` pattern, which matches only existing instances.
std::optional<std::string> template_name(const std::string& kernel_name);

}  // namespace cubin::plan
