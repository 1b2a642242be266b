#include "device_data/row_sorter.hpp"

#include "data/rows.hpp"

namespace cubin::device_data {

// A bitonic network in which every exchange is ascending. It takes any length: elements past a row's end would be the
// greatest, and would never move.
void sort_rows(KernelCache& cache, const numeric::Layout& layout, device::Address array, device::Address selected) {
  const std::shared_ptr<Kernels> kernels = cache.get(kernel_source("leave_out", "SortJob", "replace_unselected(job)") +
                                                     kernel_source("sort_step", "SortJob", "order_pairs(job)"));
  const LaunchConfig config = kernels->config_for(layout.count);
  SortJob job{layout.count, data::row_length(layout), layout.type, array, selected};
  if (selected != 0) kernels->launch("leave_out", config, job);
  for (Word half = 1; half < job.row_length; half *= 2) {
    job.partner_bits = 2 * half - 1;
    kernels->launch("sort_step", config, job);
    for (job.partner_bits = half / 2; job.partner_bits != 0; job.partner_bits /= 2)
      kernels->launch("sort_step", config, job);
  }
  cache.device().synchronize();
}

}  // namespace cubin::device_data
