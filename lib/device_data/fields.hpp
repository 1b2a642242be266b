// Packs fields into their storage on the device, and unpacks them. See numeric/field.hpp.
#pragma once

#include "case_data/case_data.hpp"
#include "device_data/kernels.hpp"

namespace cubin::device_data {

void pack_fields(const case_data::Placement& placement, Kernels& kernels);
void unpack_fields(const case_data::Placement& placement, Kernels& kernels);

}  // namespace cubin::device_data
