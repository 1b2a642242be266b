// The report of `audit --json`, which schemas/audit-report.schema.json describes.
#pragma once

#include "audit/gates.hpp"
#include "support/output_file.hpp"

namespace cubin::audit {

void write_json_report(const Inventory& inventory, const Verdict& verdict, OutputFile& out);

/// Reads as much of a report as compare() needs.
Inventory read_json_report(const InputFile& report);

}  // namespace cubin::audit
