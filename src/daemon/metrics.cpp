#include "daemon/metrics.h"

#include "base/clock.h"
#include "hardware/driver_log.h"

namespace xdna {

namespace {

/// A driver that has a timer of its own in place of the scheduler's handler logs one line for each reset.
bool logs_reset(const pb::Event& event) {
  const auto line = event.has_log() ? hardware::parse_driver_line(event.log().text()) : std::nullopt;
  return line && line->message == hardware::DriverMessage::NoProgress;
}

}  // namespace

void Metrics::add(uint64_t time_ns, const pb::Event& event) {
  if (event.call().has_submit()) ++values_.submissions;
  if (event.has_status()) ++values_.failures;
  if (event.timeout().reset() || logs_reset(event)) ++values_.resets;
  if (event.has_fault()) ++values_.faults;
  if (event.power().resume() && event.power().returned()) ++values_.resumes;
  values_.lost += event.lost().events();
  if (event.has_marker()) time_job(time_ns, event.marker());
}

void Metrics::time_job(uint64_t time_ns, const pb::Marker& marker) {
  constexpr size_t kMaxInFlight = 4096;
  const std::pair key(marker.queue(), marker.seq());
  if (marker.stage() == pb::Marker::RUN || marker.stage() == pb::Marker::SENT) {
    if (started_ns_.size() > kMaxInFlight) started_ns_.erase(started_ns_.begin());
    started_ns_.try_emplace(key, time_ns);
  }
  if (marker.stage() != pb::Marker::ENDED) return;
  const auto job = started_ns_.extract(key);
  if (!job) return;
  const uint64_t took_ns = elapsed(job.mapped(), time_ns);
  const auto& bounds = MetricValues::kBucketSeconds;
  const auto bucket = std::ranges::lower_bound(bounds, static_cast<double>(took_ns) / kSecond) - bounds.begin();
  ++values_.buckets.at(static_cast<size_t>(bucket));
  values_.job_ns += took_ns;
}

}  // namespace xdna
