// Rankings over a whole inventory. Each has the largest first.
#pragma once

#include "audit/inventory.hpp"

namespace cubin::audit {

/// A kernel in all of its images.
struct KernelSummary {
  const KernelName* name = nullptr;
  std::uint64_t code_size = 0;  ///< The sum.
  std::uint64_t images = 0;
  Figures most{};  ///< The highest of each figure. PTX counts only if there is no machine code.
  bool is_stack_minimum = false;

  /// The copies that repeat another image's code for the same target, and their code's size.
  std::uint64_t repeats = 0;
  std::uint64_t repeated_size = 0;
};

std::vector<KernelSummary> largest_kernels(const Inventory& inventory);

/// Those of the kernels that have repeats.
std::vector<KernelSummary> repeated_kernels(std::vector<KernelSummary> kernels);

/// Images whose unpacked bytes are the same.
struct IdenticalImages {
  struct Place {
    const File* file;
    std::size_t number;  ///< As `inspect` counts them, from 1.
  };

  const Target* target = nullptr;
  std::vector<Place> places{};
  std::uint64_t repeated_size = 0;  ///< As stored, of all but the first.
};

std::vector<IdenticalImages> identical_images(const Inventory& inventory);

}  // namespace cubin::audit
