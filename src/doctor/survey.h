#pragma once

#include "base/result.h"
#include "setup/survey.h"

// The parts of `doctor` that touch the machine: this survey, and the self-test. They decide nothing; setup/ does.
namespace xdna {

/// Under sudo, this reads what needs root and then becomes the invoking user, whose rights and limits are what matter.
Result<Survey> survey_machine();

}  // namespace xdna
