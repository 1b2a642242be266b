// A spec's modules: read or compiled, and narrowed to the images that the device would run.
#pragma once

#include "compiler/compiler.hpp"
#include "plan/plan.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

/// What cases are planned for.
struct Target {
  device::Properties device;
  bool needs_matching_image = true;  ///< Otherwise, an image for any architecture will do if none matches.
};

struct Module {
  std::string name;
  image::Contents contents;
  std::map<std::string, std::shared_ptr<const Code>> code_by_symbol;
  std::map<std::string, std::string> instantiations;  ///< The symbol for each template that was asked for.

  /// Refuses a name that matches no kernel, or several, and lists the candidates.
  [[nodiscard]] const image::Kernel& find_kernel(const std::string& wanted) const;

  /// By symbol or C++ name. Null if there is none.
  [[nodiscard]] const image::Global* find_variable(const std::string& wanted) const;
};

/// Reads or compiles each module once, however many cases use it.
class ModuleCache {
 public:
  /// From source, those of `kernel_names` that have template arguments are instantiated.
  std::shared_ptr<const Module> load(const spec::Module& module, std::span<const std::string> kernel_names,
                                     Scope& scope, const Target& target);

 private:
  using Outcome = std::variant<std::shared_ptr<const Module>, Error>;

  const InputFile& file_at(const std::string& path);

  std::map<std::string, InputFile> files_;
  std::map<std::tuple<std::string, unsigned, bool>, Outcome> from_images_;
  std::map<compiler::Request, Outcome> from_source_;
};

}  // namespace cubin::plan
