#pragma once

#include "base/result.h"
#include "report/report.h"

namespace xdna::logs {

/// What pasted text from the kernel, XRT or FastFlowLM shows, and what it cannot.
Result<Report> diagnose_log(ByteView text);

}  // namespace xdna::logs
