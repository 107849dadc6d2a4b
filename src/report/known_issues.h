#pragma once

#include <optional>
#include <string>

#include "report/report.h"

// Faults of particular kernels, drivers, firmware, XRT and FastFlowLM that have been reported in public.
namespace xdna {

/// What is known of the machine, beside the report's findings. An empty version is not known.
struct Circumstances {
  std::string kernel{}, firmware{};
  /// The errno of the first failure.
  std::optional<int> error{};
  /// Also list what these versions are known to get wrong, though it has not been seen.
  bool by_versions_alone = false;
};

/// Adds each issue whose symptom the report has, unless a version that is known rules it out. Stable kernels backport
/// freely, so a match never changes a verdict.
void add_known_issues(const Circumstances& circumstances, Report& report);

}  // namespace xdna
