#pragma once

#include "plan/plan.h"

namespace xdna {

/// Has xdna-trace-runner run a plan through XRT. With `capture`, it runs under the recorder, which writes that file.
Result<pb::PlanResult> run_on_device(const pb::Plan& plan, const std::string& capture = "");

}  // namespace xdna
