// What the CPU device knows of each field's bytes, when it sees only their storage.
#pragma once

#include "plan/plan.hpp"

namespace cubin::case_data {

/// Marks the bytes of a storage that hold poison: its padding, and the fields without init.
void mark_poisoned_bytes(const plan::Plan& plan, std::size_t storage, device::Address address,
                         device::Monitor& monitor);

/// A field's part of what is unset in its storage, by offsets in the dense array.
device::UnsetResults unset_in_field(const numeric::Field& field, const device::UnsetResults& storage);

}  // namespace cubin::case_data
