#pragma once

#include "report/report.h"
#include "timeline/timeline.h"

namespace xdna {

/// One page that needs no other file and runs no script. The timeline is empty for the report on a log.
std::string to_html(const Report& report, const Timeline& timeline);

}  // namespace xdna
