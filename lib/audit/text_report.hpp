#pragma once

#include "audit/gates.hpp"

namespace cubin::audit {

/// The tables that `audit` prints. Each but that of the architectures has at most `top` rows.
std::string text_report(const Inventory& inventory, const Verdict& verdict, std::size_t top);

}  // namespace cubin::audit
