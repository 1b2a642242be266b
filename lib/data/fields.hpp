// Packs fields into records on the host, and unpacks them. See numeric/field.hpp.
#pragma once

#include "numeric/field.hpp"
#include "support/bytes.hpp"

namespace cubin::data {

/// Leaves the records' other bytes as they are.
void pack_field(const numeric::Field& field, ByteView dense, Bytes& records);

Bytes unpack_field(const numeric::Field& field, ByteView records);

/// Four-bit elements, two to a byte.
Bytes pack_nibbles(ByteView dense);

}  // namespace cubin::data
