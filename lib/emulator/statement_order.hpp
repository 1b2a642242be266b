#pragma once

#include "ptx/body.hpp"

namespace cubin::emulator {

/// The statements that can be reached, ordered so that only loops branch backwards, and each loop is in one piece.
/// The index after the last statement stands for the return that ends every function.
///
/// A warp runs the lanes that are furthest behind. So in this order, lanes that took different sides of a branch
/// reconverge where the sides join, as on a GPU, wherever the compiler put the rare side.
std::vector<std::size_t> order_statements(const ptx::Body& body);

/// Whether the next statement may run after this one.
bool falls_through(const ptx::Statement& statement);

}  // namespace cubin::emulator
