#pragma once

#include <array>

#include "capture/events.h"

namespace xdna {

/// Counters and latencies since the daemon started. None names a process or a user.
struct MetricValues {
  static constexpr std::array kBucketSeconds{0.0001, 0.00025, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.035,
                                             0.05,   0.075,   0.1,    0.25,  0.5,   1.0,   2.5,  10.0};

  uint64_t submissions = 0, failures = 0, resets = 0, faults = 0, resumes = 0, lost = 0;
  /// Jobs by the first of kBucketSeconds that they took no longer than; the last counts the rest.
  std::array<uint64_t, kBucketSeconds.size() + 1> buckets{};
  uint64_t job_ns = 0;
  /// As they are now.
  uint64_t in_flight = 0, oldest_job_ns = 0;
  std::map<std::string, uint64_t> verdicts;
};

class Metrics : public EventSink {
 public:
  void add(uint64_t time_ns, const pb::Event& event) override;
  void count_verdict(const std::string& verdict) { ++values_.verdicts[verdict]; }

  [[nodiscard]] const MetricValues& values() const { return values_; }

 private:
  void time_job(uint64_t time_ns, const pb::Marker& marker);

  MetricValues values_;
  std::map<std::pair<uint32_t, uint64_t>, uint64_t> started_ns_;  // by queue and seq
};

}  // namespace xdna
