// What reports say about a buffer's tolerance. None of it proposes a tolerance that a plainly wrong result would pass.
#pragma once

#include "case_data/case_data.hpp"
#include "check/loose_tolerance.hpp"
#include "result/result.hpp"

namespace cubin::check {

/// For a buffer whose wrong elements are finite floats: whether rounding explains them, and what would pass them.
std::string advise_on_mismatch(case_data::CaseData& data, std::size_t buffer, const data::Comparison& comparison);

Finding explain_loose_tolerance(const plan::Buffer& buffer, const LooseTolerance& loose,
                                const data::Comparison& comparison);

}  // namespace cubin::check
