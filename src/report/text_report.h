#pragma once

#include <string>

#include "diagnose/report.h"

namespace xdna {

/// The first line is the answer; the evidence, what was ruled out and the next step follow.
std::string to_text(const Report& report);

}  // namespace xdna
