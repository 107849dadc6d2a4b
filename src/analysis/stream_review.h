#pragma once

#include "analysis/design_checker.h"
#include "analysis/runs.h"

namespace xdna {

/// A run that has findings or belongs to a hung job. Of runs that repeat it, only the first is kept.
struct ReviewedRun {
  RunId id;
  CheckedRun checked;
  /// The stream is exact and the array's state before it is known, so a deadlock is this run's for certain.
  bool certain = false;
};

struct StreamReview {
  /// In order of submission.
  std::vector<ReviewedRun> runs;
  uint64_t checked = 0;
  /// How many runs were not checked, by reason.
  std::map<SkipReason, uint64_t> skipped;
};

/// Checks the recorded streams against their designs and buffers, each context's in order.
/// With `recent`, only that many of a context's last jobs are looked at.
StreamReview review_streams(const Timeline& timeline, std::optional<size_t> recent = {});

}  // namespace xdna
