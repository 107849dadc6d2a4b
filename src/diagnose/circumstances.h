#pragma once

#include "diagnose/case.h"

// What a report says besides its verdict.
namespace xdna {

/// Defects elsewhere, fallout, slow jobs, crashes and errors in the array.
void add_other_findings(const Case& facts, Report& report);
/// The driver's first lines since the trouble began.
void add_log(const Case& facts, Report& report);
/// The process that the verdict is about, and its threads' stacks.
void add_process(const Case& facts, Report& report);
/// What the capture lacks, and where it came from.
void add_gaps(const Case& facts, bool live, Report& report);

}  // namespace xdna
