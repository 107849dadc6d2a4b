#pragma once

#include <functional>

#include "base/process.h"
#include "timeline/timeline.h"

namespace xdna {

/// A diagnosis, as far as the recorder needs to understand it.
struct Analysis {
  /// Something has failed, but nothing hangs; or something hangs, for a cause that is not known or that is.
  enum class State : char { Healthy, Failed, Undetermined, Decided };
  State state = State::Healthy;
  /// What `diagnose` would exit with.
  char exit_status = 0;
  std::string verdict, program;
  /// Equal for two analyses that need not both be shown.
  std::string key;
  std::string text;
};

enum class Moment : uint8_t { Live, Final };
using Analyser = std::function<Analysis(const Timeline&, Moment)>;

/// Runs the analyser in a copy of this process that has no privileges, since it parses what the traced program wrote.
Result<Helper> start_analysis(const Analyser& analyser, const Timeline& timeline, Moment moment);
Result<Analysis> finish_analysis(const Helper& helper);

}  // namespace xdna
