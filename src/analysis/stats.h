#pragma once

#include "analysis/distribution.h"
#include "analysis/kernels.h"
#include "timeline/forgetting.h"

// Where a capture's time went.
namespace xdna {

struct TimeSpan {
  uint64_t begin_ns = 0, end_ns = 0;
  [[nodiscard]] uint64_t length_ns() const { return elapsed(begin_ns, end_ns); }
};

/// From when the device could first work on the job until it ended, or the capture did. Nothing if it never got there.
std::optional<TimeSpan> running_span(const Timeline& timeline, const Job& job);

struct KernelStats {
  Kernel kernel;
  uint64_t count = 0, total_ns = 0, p50_ns = 0, p95_ns = 0, p99_ns = 0;
  /// From submission until the device could work on them.
  uint64_t queued_ns = 0;
  /// Of the jobs whose streams are known.
  std::optional<double> bytes_per_second{};
};

/// One of FastFlowLM's: from the end of the one before, or the start of its prefill, to the end of its lm_head.
struct Token {
  TimeSpan span;
  bool is_first = false;
};

struct Stats {
  /// The longest in total first.
  std::vector<KernelStats> kernels;
  uint64_t jobs = 0;
  /// These are the wall time, and four parts that add up to it.
  uint64_t wall_ns = 0, working_ns = 0, switching_ns = 0, waking_ns = 0, host_ns = 0;
  /// How long the first token of each prompt took, and each of the others.
  Distribution first_tokens_ns{}, later_tokens_ns{};
  bool virtual_npu = false;
  uint64_t lost_events = 0, unfinished = 0;

  [[nodiscard]] double busy_share() const;
  [[nodiscard]] uint64_t tokens() const { return first_tokens_ns.count() + later_tokens_ns.count(); }
  /// The median over prompts.
  [[nodiscard]] std::optional<uint64_t> first_token_ns() const;
  [[nodiscard]] std::optional<double> tokens_per_second() const;
};

/// Counts a timeline's jobs a stretch at a time.
class StatsCounter {
 public:
  struct Options {
    /// Without one, from the first submission to the last job's end.
    std::optional<TimeSpan> window{};
    std::function<void(const Token&)> on_token{};
  };
  StatsCounter(const Timeline& timeline, KernelIndex& index, Options options)
      : timeline_(timeline), index_(index), options_(std::move(options)) {}

  void add(const Stretch& stretch);
  /// Adds the timeline's last stretch.
  Stats finish();

 private:
  struct Samples {
    /// Of all jobs, of those that did not follow a change of context, and of those that did.
    Distribution all_ns, steady_ns, switched_ns;
    uint64_t queued_ns = 0, known_bytes = 0, known_ns = 0;
  };

  /// How much time any of its spans covers.
  struct Coverage {
    /// Counts the waiting spans that begin before `until_ns`. None that is added later may.
    void settle(uint64_t until_ns, TimeSpan window);
    std::vector<TimeSpan> waiting;
    uint64_t total_ns = 0, reached_ns = 0;
  };

  /// Of one process. An lm_head may be several runs.
  struct TokenProgress {
    uint64_t begin_ns = 0;
    bool in_prefill = false;
    /// While the latest job is its lm_head.
    std::optional<Token> ending;
  };

  void add_job(JobId id, TimeSpan span);
  void follow_token(TokenProgress& progress, flm::Phase phase, TimeSpan since_submission);
  void end_token(TokenProgress& progress);

  const Timeline& timeline_;
  KernelIndex& index_;
  Options options_;
  Stats stats_;
  std::map<Kernel, Samples> samples_;
  std::map<ClientId, TokenProgress> tokens_;
  Coverage busy_, busy_or_waking_;
  size_t next_power_change_ = 0;
  TimeSpan whole_{UINT64_MAX, 0};
};

/// Of the timeline's last stretch.
Stats stats_of(const Timeline& timeline, KernelIndex& index, std::optional<TimeSpan> window = {});

}  // namespace xdna
