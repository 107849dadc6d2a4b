#pragma once

#include <functional>

#include "record/helper.h"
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
  /// Those of the incidents in other processes.
  std::vector<std::string> other_verdicts{};
  /// Equal for two analyses of the same verdicts in the same programs of the same users.
  std::string culprits{};
  /// The program's, and its systemd unit as the analysis found it.
  uint32_t pid = 0;
  std::string unit{};
};

enum class Moment : uint8_t { Live, Final };
using Publish = std::function<void(const Analysis&)>;
/// It may publish more than once: a quick verdict, and then a better one. Each is shown as it comes if its key is
/// new, and the last stands.
using Analyser = std::function<void(const Timeline&, Moment, const Publish&)>;

/// Runs an analyser in a helper that has no privileges, since it parses what the traced program wrote.
class RunningAnalysis {
 public:
  static Result<RunningAnalysis> start(const Analyser& analyser, const Timeline& timeline, Moment moment);

  [[nodiscard]] pollfd source() const { return helper_.source(); }
  /// What has been published since the last call. Fails if the helper ended and never published anything.
  ///
  /// `bettered` has the keys of quick verdicts that an analysis went on to improve, and grows. Such a verdict is not
  /// given again unless it is the last word, or each new piece of evidence would show the quick one and the better one.
  Result<std::vector<Analysis>> take(std::set<std::string>& bettered, int timeout_ms = 0);
  [[nodiscard]] bool has_published() const { return last_.has_value(); }
  [[nodiscard]] bool ended() const { return helper_.ended(); }

 private:
  explicit RunningAnalysis(HelperProcess helper) : helper_(std::move(helper)) {}

  HelperProcess helper_;
  std::optional<Analysis> last_;
};

}  // namespace xdna
