#pragma once

#include <poll.h>

#include "record/analysis.h"
#include "record/stacks.h"

namespace xdna {

enum class QueryMode : uint8_t { Never, Contexts, ContextsAndArray };

/// Stays passive until something stalls or fails; then gathers the evidence and has the verdict shown.
class Watchdog {
 public:
  struct Options {
    Analyser analyser;
    QueryMode query_mode = QueryMode::Never;
    std::string coredump;
    std::function<void(const Analysis&)> show_report;
    std::function<void(std::string_view)> show_notice;
    /// Puts what has been recorded on the disk.
    std::function<void()> sync;
  };
  Watchdog(Recorder& recorder, Options options)
      : recorder_(recorder), options_(std::move(options)), stacks_(recorder) {}

  /// Adds the helpers' pipes to what the caller polls.
  void add_sources(std::vector<pollfd>& sources) const;
  /// Call after each poll.
  void check();
  /// Gives the helpers that gather evidence a moment to finish.
  void finish();

  [[nodiscard]] bool busy() const { return needs_analysis_ || analysis_ || stacks_.busy(); }
  [[nodiscard]] bool decided() const { return state_ == Analysis::State::Decided; }
  /// The key of the verdict that stands.
  [[nodiscard]] const std::string& shown() const { return shown_; }

 private:
  /// The facts that a verdict can change with.
  struct Situation {
    std::vector<JobId> jobs;
    std::vector<size_t> calls;
    size_t resets = 0, unanswered = 0, evidence = 0;
    uint64_t failure_second = 0;
    bool power_stuck = false;
    bool operator==(const Situation&) const = default;
    [[nodiscard]] bool stalled() const { return !jobs.empty() || !calls.empty(); }
  };

  [[nodiscard]] Situation observe() const;
  void gather(const Situation& now);
  void take_stacks(ClientId client, uint32_t tid);
  [[nodiscard]] bool query_is_due() const;
  void start_query();
  void take_analysis(const Helper& helper);
  void take_query(const Helper& helper);

  Recorder& recorder_;
  Options options_;
  StackTaker stacks_;
  Situation situation_;
  bool needs_analysis_ = false, hang_shown_ = false, failure_examined_ = false;
  std::optional<Helper> analysis_, query_;
  std::optional<uint64_t> unqueried_since_ns_;
  std::optional<Analysis::State> state_;
  std::string shown_;
  int false_alarms_ = 0;
};

}  // namespace xdna
