#pragma once

#include <functional>

#include "report/report.h"

namespace xdna {

/// One of our kernels, run on the NPU under the recorder and on the array model.
struct SelfTest {
  std::string name;
  /// "passed", "hung", "failed" or "wrong-output".
  std::string predicted, observed;
  Verdict predicted_verdict{}, verdict{};
  /// The recording's summary, and its evidence.
  std::vector<std::string> details;

  [[nodiscard]] bool agrees() const { return predicted == observed && predicted_verdict == verdict; }
};

/// Stops at the first that does not agree, since later ones may be its fallout. With `hangs`, also deadlocks the NPU.
std::vector<SelfTest> run_self_tests(bool hangs, const std::function<void(const std::string&)>& starting);

}  // namespace xdna
