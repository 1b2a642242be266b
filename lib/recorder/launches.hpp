// Reads a launch from the arguments of the driver's functions.
#pragma once

#include <span>

#include "recorder/kernels.hpp"

namespace cubin::recorder {

/// A launch as the program states it. Its pointers are valid only during the call.
struct LaunchCall {
  CUfunction handle = nullptr;
  record::Extent grid{};
  record::Extent block{};
  unsigned shared_bytes = 0;
  CUstream stream = nullptr;
  void** arguments = nullptr;
  void** extra = nullptr;  ///< The other way to pass arguments: in one block.
  std::span<const CUlaunchAttribute> attributes{};
};

/// What one launch, of a kernel or of a graph, does.
struct Work {
  struct Module {
    CUmodule handle = nullptr;
    std::shared_ptr<LoadedImage> image;
  };

  std::vector<record::Step> steps{};
  std::vector<Module> modules{};
  std::vector<record::Region> allocations{};  ///< Those that a graph makes.
};

/// A launch with its own copy of everything.
struct SavedLaunch {
  record::Launch launch;
  Work::Module module;

  void add_to(Work& work) const;
};

SavedLaunch save_launch(const LaunchCall& call, Kernels& kernels);

}  // namespace cubin::recorder
