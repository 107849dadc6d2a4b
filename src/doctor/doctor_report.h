#pragma once

#include "doctor/checks.h"
#include "doctor/self_test.h"

namespace xdna {

struct DoctorReport {
  DoctorReport(std::vector<Check> all_checks, std::vector<SelfTest> all_tests);

  [[nodiscard]] std::string text(bool colour) const;
  [[nodiscard]] std::string json() const;

  std::vector<Check> checks;
  std::vector<SelfTest> tests;
  Report report;
};

}  // namespace xdna
