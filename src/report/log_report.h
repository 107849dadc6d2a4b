#pragma once

#include "logs/reading.h"
#include "report/report.h"

namespace xdna {

/// What a pasted log shows, and what it cannot.
Report report_on_log(const logs::Reading& reading);

}  // namespace xdna
