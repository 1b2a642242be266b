// Sorts a buffer's rows, which run along its last axis, and compares them as multisets.
//
// Two rows hold the same values, within a tolerance, exactly if they match element by element once both are sorted. So
// a buffer in any order is compared twice: in place for all but its values, and then sorted. Before sorting, elements
// that a `where` leaves out become numeric::last_in_order on both sides, and so match each other.
#pragma once

#include "data/comparison.hpp"
#include "data/fill.hpp"

namespace cubin::data {

std::uint64_t row_length(const numeric::Layout& layout);

/// `selected` may be null.
Bytes sorted_rows(const numeric::Layout& layout, Bytes contents, const Mask* selected = nullptr);

/// The rule for the second comparison. Poison is looked for in the first, so the expected values stand in for it.
inline Rule rule_for_sorted(const Rule& rule) { return {rule.type, rule.tolerance, true}; }

/// Adds the second comparison to the first. Returns whether to go on with add_unmatched.
bool add_sorted(Comparison& whole, const Rule& rule, const Comparison& sorted);

/// Adds a wrong element for each value that a sorted row has in excess, paired with one that the row lacks.
void add_unmatched(Comparison& whole, const Rule& rule, const numeric::Layout& layout, ByteView got, ByteView want);

}  // namespace cubin::data
