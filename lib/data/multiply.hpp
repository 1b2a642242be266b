// Computes a matrix product on the host, by tiles and on all cores.
#pragma once

#include "data/fill.hpp"
#include "expr/matrix_product.hpp"

namespace cubin::data {

/// The result has `count` doubles. Empty if a factor is unknown, time runs out, or a padded product has a NaN.
std::optional<Bytes> multiply(const expr::MatrixProduct& product, std::uint64_t count, const Inputs& inputs);

}  // namespace cubin::data
