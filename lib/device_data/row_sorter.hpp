#pragma once

#include "device_data/kernels.hpp"

namespace cubin::device_data {

/// data::sorted_rows, in place on the device. `selected` is the address of a mask, or 0.
void sort_rows(KernelCache& cache, const numeric::Layout& layout, device::Address array, device::Address selected = 0);

}  // namespace cubin::device_data
