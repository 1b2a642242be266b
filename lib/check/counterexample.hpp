#pragma once

#include "case_data/case_data.hpp"

namespace cubin::check {

/// The lines to add to the message of the assertion that has just failed: the first counterexample, and the values that
/// were read. Each starts with a line break.
std::string explain_assertion(case_data::CaseData& data, std::size_t assertion);

}  // namespace cubin::check
