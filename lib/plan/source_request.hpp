// What a spec asks of the compiler of CUDA or HIP source.
#pragma once

#include "plan/scope.hpp"
#include "toolchain/cuda_source.hpp"

namespace cubin::plan {

struct SourceRequest : compiler::Request {
  toolchain::Compiler compiler = toolchain::Compiler::automatic;
  bool is_batch = false;  ///< It has the name expressions of other cases too.

  /// Tells requests apart, the name expressions first. A file's path stands for its text.
  [[nodiscard]] std::vector<std::string> key() const;
};

/// The module's options, defines and include directories, with paths taken relative to the spec.
std::vector<std::string> options_of(const spec::Module& module, Scope& scope, const device::Properties& device);

/// The default module has the kernels of all its launches, so that they share its variables.
std::vector<std::string> kernels_launched_from(const spec::Module& module, const spec::Spec& spec, Scope& scope);

/// For the file at `path`, whose text is left for later, or else for the module's code. `build_options` are those of
/// its database.
SourceRequest source_request(const spec::Module& module, const std::optional<std::string>& path,
                             const std::vector<std::string>& build_options, const spec::Spec& spec, Scope& scope,
                             const device::Properties& device);

}  // namespace cubin::plan
