#include "daemon/metrics.h"

#include "base/clock.h"

namespace xdna {

void Metrics::add(uint64_t time_ns, const pb::Event& event) {
  constexpr size_t kMaxInFlight = 4096;
  submissions_ += event.call().has_submit() ? 1 : 0;
  failures_ += event.has_status() ? 1 : 0;
  resets_ += event.timeout().reset() ? 1 : 0;
  faults_ += event.has_fault() ? 1 : 0;
  resumes_ += event.power().resume() && event.power().returned() ? 1 : 0;
  lost_ += event.lost().events();
  const pb::Marker& marker = event.marker();
  if (marker.stage() == pb::Marker::RUN || marker.stage() == pb::Marker::SENT) {
    if (started_ns_.size() > kMaxInFlight) started_ns_.erase(started_ns_.begin());
    started_ns_.try_emplace({marker.queue(), marker.seq()}, time_ns);
  } else if (const auto job = started_ns_.find({marker.queue(), marker.seq()});
             marker.stage() == pb::Marker::ENDED && job != started_ns_.end()) {
    const uint64_t took_ns = elapsed(job->second, time_ns);
    total_ns_ += took_ns;
    ++buckets_[static_cast<size_t>(std::ranges::lower_bound(kBucketSeconds, static_cast<double>(took_ns) / kSecond) -
                                   kBucketSeconds.begin())];
    started_ns_.erase(job);
  }
}

std::string Metrics::text() const {
  std::string out;
  const auto declare = [&](const char* name, const char* type, const char* help) {
    out += fmt::format("# HELP xdna_{0} {2}\n# TYPE xdna_{0} {1}\n", name, type, help);
  };
  const auto counter = [&](const char* name, uint64_t value, const char* help) {
    declare(name, "counter", help);
    out += fmt::format("xdna_{} {}\n", name, value);
  };
  counter("submissions_total", submissions_, "Jobs submitted to the NPU.");
  counter("failed_jobs_total", failures_, "Jobs that the firmware answered with an error.");
  counter("resets_total", resets_, "Contexts that the driver reset after a timeout.");
  counter("iommu_faults_total", faults_, "IOMMU faults, of which at most 32 a second are counted.");
  counter("resumes_total", resumes_, "Times that the NPU was woken.");
  counter("lost_events_total", lost_, "Events that the recorder dropped.");
  declare("incidents_total", "counter", "Hangs and failures, by verdict.");
  for (const auto& [verdict, count] : verdicts_)
    out += fmt::format("xdna_incidents_total{{verdict=\"{}\"}} {}\n", verdict, count);
  declare("job_seconds", "histogram", "From sending a job to the firmware until its fence signals.");
  uint64_t count = 0;
  for (size_t i = 0; i < buckets_.size(); ++i) {
    out +=
        fmt::format("xdna_job_seconds_bucket{{le=\"{}\"}} {}\n",
                    i < kBucketSeconds.size() ? fmt::format("{:g}", kBucketSeconds[i]) : "+Inf", count += buckets_[i]);
  }
  return out + fmt::format("xdna_job_seconds_sum {:.6f}\nxdna_job_seconds_count {}\n",
                           static_cast<double>(total_ns_) / kSecond, count);
}

}  // namespace xdna
