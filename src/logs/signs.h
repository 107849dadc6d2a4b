#pragma once

#include <optional>

#include "report/report.h"

namespace xdna::logs {

/// What one line of the driver's, XRT's or FastFlowLM's says.
struct Sign {
  /// The same for lines that say the same kind of thing.
  std::string kind;
  std::string meaning;
  /// What the line shows by itself. NoHang is a line that reports no failure.
  Verdict verdict = Verdict::NoHang;
  Confidence confidence = Confidence::Likely;
  std::vector<Verdict> candidates{};
  std::string next_step{};
  /// What even this line leaves open.
  std::string doubt{};
  bool from_kernel = true, hang = false;
};

std::optional<Sign> sign_of(std::string_view line);

/// Whether the line is a field of the firmware's health report.
bool is_health_field(std::string_view line);

}  // namespace xdna::logs
