// Writes the message of each finding, with enough detail to guess the bug.
#pragma once

#include "case_data/case_data.hpp"
#include "result/result.hpp"

namespace cubin::check {

Finding explain_mismatch(const plan::Buffer& buffer, const data::Comparison& comparison);
Finding explain_unwritten(const numeric::Layout& layout, const data::Comparison& comparison);
Finding explain_unwritten_read(const numeric::Layout& layout, std::uint64_t index, std::string_view reader);
Finding explain_modified(const plan::Buffer& buffer, const data::ElementSet& changed);
Finding explain_overrun(const numeric::Layout& layout, const case_data::Guard& guard, const data::ElementSet& changed);
Finding explain_nondeterminism(const numeric::Layout& layout, const data::ElementSet& changed);
Finding explain_loose_tolerance(const plan::Buffer& buffer, std::string_view what_would_pass);

}  // namespace cubin::check
