#pragma once

#include "doctor/survey.h"
#include "report/report.h"

namespace xdna {

struct Check {
  /// A problem keeps the NPU from being used; a warning limits what it or we can do.
  enum class State : uint8_t { Ok, Unknown, Warning, Problem };
  std::string name;
  State state = State::Ok;
  std::string text, fix{};
};

std::string name_of(Check::State state);

std::vector<Check> check_machine(const Survey& survey);

/// setup-error for the first problem, which is the one to fix first.
Report report_on(const std::vector<Check>& checks);

}  // namespace xdna
