#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "kernels/attention.h"

namespace xdna {

struct AttentionPlan {
  AttentionShape shape, built;
  uint32_t repeat = 1;
  std::chrono::milliseconds timeout{};
};

struct RunOutcome {
  enum class Kind : uint8_t { Passed, Hung, Failed, WrongOutput };
  Kind kind = Kind::Passed;
  /// How many runs were submitted, the last of which is the one that went wrong.
  uint32_t runs = 0;
  std::string detail;
};

/// Runs the kernel through XRT in one context, checking every output byte of every run. `conclude` is called while
/// XRT's objects still exist, and should not return after a hang: their destructors wait for the hung run.
Result<> run_attention(const AttentionPlan& plan, const std::function<void(const RunOutcome&)>& conclude);

}  // namespace xdna
