#pragma once

#include "base/result.h"
#include "report/report.h"

namespace xdna {

struct Bundle {
  /// Made from the redacted capture, so that it can hold nothing that the capture does not.
  Report report;
  /// Whose fault it is, and where they take reports if we know.
  std::string owner, tracker;
  std::vector<std::string> included, left_out;
  std::string markdown;
  /// The verdict of the capture that it came from.
  Verdict original_verdict{};
};

/// Writes a capture that is safe to post, and the text to post with it.
Result<Bundle> make_bundle(const std::string& capture, const std::string& output, bool keep_code);

}  // namespace xdna
