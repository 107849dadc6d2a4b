#pragma once

#include "cli/command.h"
#include "report/report.h"

namespace xdna {

/// Prints a report, and gives the exit status that goes with it.
Result<int> print_report(const Report& report, bool json);

/// Whether writing to `output` would destroy `input`, which may be "-".
bool overwrites(const std::string& output, const std::string& input);

}  // namespace xdna
