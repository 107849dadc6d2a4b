#pragma once

#include "report/report.h"
#include "timeline/timeline.h"

namespace xdna {

/// Writes the timeline as a Perfetto trace, with the verdict marked on the job that it is about.
Result<> export_perfetto(const Timeline& timeline, const Report& report, int fd);

}  // namespace xdna
