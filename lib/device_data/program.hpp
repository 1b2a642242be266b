// A plan's data kernels: generated CUDA code that fills its buffers and compares them.
#pragma once

#include "device_data/kernels.hpp"
#include "expr/hoisting.hpp"

namespace cubin::device_data {

struct Tables;

/// A kernel that takes a FillJob.
struct FillKernel {
  std::string name;
  unsigned element_size = 1;
  unsigned vector_width = kVectorWidth;
  unsigned spread_reductions = 0;          ///< If not 0, the whole grid computes one element at a time.
  bool has_loop = false;                   ///< Its elements are costly, and so worth storing.
  std::shared_ptr<const Tables> tables{};  ///< Those that it reads, if any.
};

struct ProductKernel {
  expr::MatrixProduct product;
  std::size_t left_slot = 0;  ///< The slots of the constant table that have the factors' addresses.
  std::size_t right_slot = 0;
  std::shared_ptr<Kernels> kernels;
};

struct TableKernel {
  numeric::Layout layout;
  std::size_t address_slot = 0;
  std::variant<FillKernel, ProductKernel> kernel{};
};

struct Tables {
  expr::Hoisting hoisting;
  std::vector<TableKernel> kernels{};

  // The expression without tables. It is compiled only if they have to be discarded.
  FillKernel original{};
  std::string original_source{};
};

struct Program {
  /// A source without a kernel comes from the host: a file, a list that reads no buffer, or a recurrence.
  struct Buffer {
    std::optional<FillKernel> initial;  ///< Its init, or its poison.
    std::optional<FillKernel> expected;
    std::optional<FillKernel> selected;
    std::shared_ptr<Kernels> scan;         ///< Has `scan`, which finds the flags of its comparison with its `expect`.
    std::shared_ptr<Kernels> sorted_scan;  ///< The same for its sorted rows, if it may be in any order.
    bool is_read = false;                  ///< An expression reads its initial contents.
  };

  std::shared_ptr<Kernels> kernels;  ///< Those that depend on the spec. Scans and products serve any spec.
  std::vector<Word> constants;
  std::vector<Buffer> buffers;
  std::vector<FillKernel> assertions;
};

/// Whatever the cost. Throws case_data::HostFallback if the plan cannot be translated.
Program compile_program(const plan::Plan& plan, KernelCache& cache);

/// Has `compare_chunk`, which counts and locates problems. It is compiled only when a case has one.
std::shared_ptr<Kernels> detail_kernels(KernelCache& cache, const data::Rule& rule);

/// Returns nullopt if the host should do the work: it is quicker, the plan cannot be translated, or there is no
/// compiler. CUBIN_TOOL_DATA overrides the choice by cost.
std::optional<Program> make_program(const plan::Plan& plan, KernelCache& cache);

}  // namespace cubin::device_data
