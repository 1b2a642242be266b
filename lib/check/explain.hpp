// Writes the message of each finding, with enough detail to guess the bug. A hint needs evidence.
#pragma once

#include "case_data/case_data.hpp"
#include "result/result.hpp"

namespace cubin::check {

Finding explain_mismatch(case_data::CaseData& data, std::size_t index, const data::Comparison& comparison);
Finding explain_unwritten(const numeric::Layout& layout, const data::Comparison& comparison);
Finding explain_unwritten_read(const numeric::Layout& layout, std::uint64_t index, std::string_view reader);
Finding explain_unset(const plan::Plan& plan, const numeric::Layout& layout, const data::ElementSet& unset,
                      const device::UnsetOrigin& origin);
Finding explain_unset_read(const plan::Plan& plan, const numeric::Layout& layout, std::uint64_t index,
                           std::string_view reader, const device::UnsetOrigin& origin);
Finding explain_modified(const plan::Buffer& buffer, const data::ElementSet& changed);
Finding explain_overrun(const plan::Plan& plan, const plan::Buffer& buffer, const case_data::Guard& guard,
                        const data::ElementSet& changed);
Finding explain_nondeterminism(const numeric::Layout& layout, const data::ElementSet& changed);
Finding explain_already_right(const std::vector<std::string>& outputs);

/// Appends a map of the buffer's wrong, unwritten and changed elements, if it would show anything.
void add_map(Finding& finding, const plan::Buffer& buffer, const data::Comparison& comparison);

/// Lines to add to a fault that came while this launch, and any that it overlaps, ran. Empty if nothing is known.
std::string fault_hints(const plan::Plan& plan, std::size_t last_launch, std::string_view fault);

/// "100 elements", or "5 records of 12 bytes".
std::string describe_size(const plan::Plan& plan, const plan::Buffer& buffer);

}  // namespace cubin::check
