#pragma once

#include <array>

#include "capture/events.h"

namespace xdna {

/// Counters and latencies since the daemon started, for Prometheus. None names a process or a user.
class Metrics : public EventSink {
 public:
  void add(uint64_t time_ns, const pb::Event& event) override;
  void count_verdict(const std::string& verdict) { ++verdicts_[verdict]; }

  /// In Prometheus's text format.
  [[nodiscard]] std::string text() const;

 private:
  static constexpr std::array kBucketSeconds{0.0001, 0.001, 0.01, 0.1, 1.0, 10.0};

  uint64_t submissions_ = 0, failures_ = 0, resets_ = 0, faults_ = 0, resumes_ = 0, lost_ = 0;
  std::array<uint64_t, kBucketSeconds.size() + 1> buckets_{};
  uint64_t total_ns_ = 0;
  std::map<std::pair<uint32_t, uint64_t>, uint64_t> started_ns_;  // by queue and seq
  std::map<std::string, uint64_t> verdicts_;
};

}  // namespace xdna
