// Puts what was found into words, with enough detail to guess the bug.
#pragma once

#include "runner/host_data.hpp"
#include "runner/result.hpp"

namespace cubin::runner {

Finding explain_mismatch(const plan::Buffer& buffer, const data::Survey& survey);
Finding explain_unwritten(const numeric::Layout& layout, const data::Survey& survey);
Finding explain_unwritten_read(const numeric::Layout& layout, std::uint64_t index, std::string_view reader);
Finding explain_modified(const plan::Buffer& buffer, const data::ElementSet& changed);
Finding explain_overrun(const numeric::Layout& layout, const Guard& guard, const data::ElementSet& changed);
Finding explain_nondeterminism(const numeric::Layout& layout, const data::ElementSet& changed);
Finding explain_loose_tolerance(const plan::Buffer& buffer, std::string_view what_would_pass);

}  // namespace cubin::runner
