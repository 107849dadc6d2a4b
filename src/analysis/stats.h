#pragma once

#include "analysis/kernels.h"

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
  std::vector<Token> tokens;
  bool virtual_npu = false;
  uint64_t lost_events = 0, unfinished = 0;

  [[nodiscard]] double busy_share() const;
  /// The median over prompts.
  [[nodiscard]] std::optional<uint64_t> first_token_ns() const;
  [[nodiscard]] std::optional<double> tokens_per_second() const;
};

/// Over `window`, or without one from the first submission to the last job's end.
Stats stats_of(const Timeline& timeline, KernelIndex& index, std::optional<TimeSpan> window = {});

}  // namespace xdna
