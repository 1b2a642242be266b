// What a spec asks of the compiler of CUDA or HIP source.
#pragma once

#include "plan/module.hpp"
#include "plan/scope.hpp"
#include "toolchain/cuda_source.hpp"

namespace cubin::plan {

struct SourceRequest : compiler::Request {
  toolchain::Compiler compiler = toolchain::Compiler::automatic;
  bool is_batch = false;  ///< It includes other cases' template instances.

  /// Whether its options ask for code that is to be linked.
  [[nodiscard]] bool is_relocatable() const;

  /// Identifies the request, with the template instances first. A file is identified by its path.
  [[nodiscard]] std::vector<std::string> key() const;
};

/// The module's options, defines and include directories, with paths taken relative to the spec.
std::vector<std::string> options_of(const spec::Module& module, Scope& scope, const device::Properties& device);

/// The kernel names of all launches that use the module. They are compiled together, so that they share its variables.
std::vector<std::string> kernels_launched_from(const spec::Module& module, const spec::Spec& spec, Scope& scope);

/// The request for the file at `path`, which the caller reads, or else for inline code. `build_options` come from the
/// module's compilation database.
SourceRequest source_request(const spec::Module& module, const std::optional<std::string>& path,
                             const std::vector<std::string>& build_options, const spec::Spec& spec, Scope& scope,
                             const Target& target);

}  // namespace cubin::plan
