// Kernels from Triton source. Each launch has its own, since Triton specialises it on the arguments.
#pragma once

#include "plan/module.hpp"
#include "plan/scope.hpp"
#include "spec/triton.hpp"
#include "toolchain/triton_source.hpp"

namespace cubin::plan {

struct TritonKernel {
  std::shared_ptr<const Module> module;
  spec::TritonLaunch launch;
};

class TritonModules {
 public:
  /// The launch's module is a .py file.
  const TritonKernel& load(const spec::Spec& spec, const spec::Launch& launch, Scope& scope, const Target& target);

  void share_through(SharedMemo& memo) { compiler_.share_through(memo); }

 private:
  toolchain::TritonCompiler compiler_;
  Memo<std::pair<const toolchain::TritonOutput*, bool>, TritonKernel> kernels_;  // The bool: only PTX runs.
};

}  // namespace cubin::plan
