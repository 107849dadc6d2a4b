#pragma once

#include <functional>
#include <optional>

#include "base/process.h"
#include "record/recorder.h"

namespace xdna {

/// A diagnosis, as far as the recorder needs to understand it.
struct Analysis {
  enum class State : char { Healthy, Undetermined, Decided };
  State state = State::Healthy;
  /// Equal for two analyses that need not both be shown.
  std::string key;
  std::string text;
};

enum class Moment : uint8_t { Live, Final };
using Analyser = std::function<Analysis(const Timeline&, Moment)>;

/// Runs the analyser in a copy of this process that has no privileges, since it parses what the traced program wrote.
Result<Helper> start_analysis(const Analyser& analyser, const Timeline& timeline, Moment moment);
Result<Analysis> finish_analysis(const Helper& helper);

enum class QueryMode : uint8_t { Never, Contexts, ContextsAndArray };

/// Stays passive until something stalls; then gathers the evidence and has the verdict shown.
class Watchdog {
 public:
  using Show = std::function<void(std::string_view)>;
  Watchdog(Recorder& recorder, Analyser analyser, QueryMode query_mode, Show show_report, Show show_notice);

  /// Call after each batch of events.
  void check();

  /// The helpers' pipes, to poll; a descriptor is negative while there is no such helper.
  [[nodiscard]] int analysis_fd() const { return analysis_ ? analysis_->answer.get() : -1; }
  [[nodiscard]] int query_fd() const { return query_ ? query_->answer.get() : -1; }
  void take_analysis();
  void take_query();

  [[nodiscard]] bool decided() const { return state_ == Analysis::State::Decided; }
  /// The key of the verdict that stands.
  [[nodiscard]] const std::string& shown() const { return shown_; }

 private:
  /// The facts that a verdict can change with.
  struct Situation {
    std::vector<JobId> jobs;
    std::vector<size_t> calls;
    size_t resets = 0, unanswered = 0, evidence = 0;
    bool operator==(const Situation&) const = default;
    [[nodiscard]] bool stalled() const { return !jobs.empty() || !calls.empty(); }
  };

  [[nodiscard]] Situation observe() const;
  [[nodiscard]] bool query_is_due() const;
  void start_query();

  Recorder& recorder_;
  Analyser analyser_;
  QueryMode query_mode_;
  Show show_report_, show_notice_;
  Situation situation_;
  bool needs_analysis_ = false;
  std::optional<Helper> analysis_, query_;
  std::optional<uint64_t> unqueried_since_ns_;
  std::optional<Analysis::State> state_;
  std::string shown_;
  int false_alarms_ = 0;
};

}  // namespace xdna
