// A spec's module, narrowed to the images that the device would run.
#pragma once

#include <map>

#include "cubin/compiler.hpp"
#include "plan/plan.hpp"

namespace cubin::plan {

/// What cases are planned for.
struct Target {
  device::Properties device;
  bool needs_matching_image = true;  ///< Otherwise, an image for any architecture will do if none matches.
};

/// What is loaded as one. A host file has a part for each translation unit, each with variables of its own.
struct Part {
  std::shared_ptr<const Code> code;
  std::optional<Code> ptx{};  ///< What `code` was made from, if that came beside it.
  std::string obstacle{};     ///< Why the device cannot run it. Empty if it can.
  std::vector<image::Global> globals{};

  /// The PTX beside the machine code, or else inside it. It has the types of parameters.
  [[nodiscard]] std::optional<Code> find_ptx() const;

  /// By symbol or C++ name. Null if there is none.
  [[nodiscard]] const image::Global* find_variable(const std::string& wanted) const;
};

struct FoundKernel {
  image::Kernel kernel;
  const Part* part = nullptr;
  std::string doubt{};  ///< A warning, if another part has a kernel that is as likely to be meant.
};

class Module {
 public:
  /// Where several parts have a kernel, the first one's is used. `instantiations` has the symbol of each template.
  Module(std::string name, std::vector<Part> parts, std::map<std::string, std::string> instantiations = {});

  /// From GPU code, or a host file.
  static Module from_images(const InputFile& file, const Target& target);

  /// From what a compiler made of the source of this name.
  static Module from_compiled(const std::string& name, compiler::Output output, const Target& target);

  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }

  [[nodiscard]] const std::vector<image::Kernel>& kernels() const { return kernels_; }

  /// A line for each of the first kernels.
  [[nodiscard]] std::string kernel_listing() const;

  /// Refuses a name that matches no kernel, or several, and lists the candidates.
  [[nodiscard]] const FoundKernel& find_kernel(const std::string& wanted) const;

 private:
  [[nodiscard]] const image::Kernel& only_match(const std::string& wanted) const;
  [[nodiscard]] std::string doubt_about(const image::Kernel& kernel) const;

  std::string name_;
  std::vector<Part> parts_;
  std::map<std::string, std::string> instantiations_;
  std::vector<image::Kernel> kernels_;
  std::map<std::string, std::vector<std::size_t>> parts_by_kernel_;
  mutable std::map<std::string, FoundKernel> found_;  // Each case of a sweep asks again.
};

bool has_source_extension(std::string_view path);

/// By its extension, unless its contents are GPU code.
bool is_source(const InputFile& file);

/// What to instantiate, for a kernel name with template arguments. A parameter list picks among overloads.
/// Nothing for a pattern, which chooses among the instances that there are.
std::optional<std::string> template_name(const std::string& kernel_name);

}  // namespace cubin::plan
