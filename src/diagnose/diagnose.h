#pragma once

#include "diagnose/report.h"
#include "timeline/timeline.h"

namespace xdna {

struct DiagnoseOptions {
  /// The recording is still going on: look only at recent streams, so that the answer is prompt.
  bool live = false;
  /// A capture of a good run, to compare streams with.
  const Timeline* baseline = nullptr;
};

/// A pure function of the capture.
Report diagnose(const Timeline& timeline, const DiagnoseOptions& options = {});

}  // namespace xdna
