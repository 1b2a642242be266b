#pragma once

#include "cubin/compiler.hpp"
#include "plan/module.hpp"
#include "plan/scope.hpp"

namespace cubin::plan {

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
  std::map<std::vector<std::string>, Outcome> from_source_;  // By all the texts of a request.
};

}  // namespace cubin::plan
