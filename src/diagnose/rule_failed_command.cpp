#include "base/text.h"
#include "diagnose/case.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

/// How the job failed, or nothing if it did not.
std::string failure_of(const Timeline& timeline, const Job& job) {
  constexpr int kRestartSyscall = 512;
  if (job.result == -EINTR || job.result == -kRestartSyscall || is_hung(timeline, job)) return {};
  if (job.result != 0) return "was refused by the driver: " + errno_text(-job.result);
  if (job.state == ErtState::Unknown || job.state == ErtState::Completed) return {};
  if (job.answered) return fmt::format("was failed by the firmware, and ended in state {}", name_of(job.state));
  return job.end_implied && !job.reached_mailbox && !timeline.lost_between(job.submitted_ns, timeline.recording.end_ns)
             ? fmt::format("never reached the firmware, yet its fence was signalled with the command in state {}",
                           name_of(job.state))
             : "";
}

}  // namespace

std::optional<Report> find_failed_command(const Case& facts) {
  const Timeline& timeline = facts.timeline;
  for (size_t i = 0; i < timeline.jobs.size(); ++i) {
    const std::string failure = failure_of(timeline, timeline.jobs[i]);
    if (failure.empty()) continue;
    const auto id = static_cast<JobId>(i);
    Report report{Verdict::CommandFailed, Confidence::Proven};
    report.submission = number_of(id);
    report.onset_ns = timeline[id].submitted_ns;
    report.summary = fmt::format("submission {} {}", number_of(id), failure);
    report.findings.push_back({"failed-command", Severity::Cause, report.summary, place_of(timeline, id)});
    report.evidence.push_back(fmt::format("{} was made {}; the capture has {} after it.",
                                          capitalised(facts.describe_job(id)), facts.when(report.onset_ns),
                                          count_text(timeline.jobs.size() - i - 1, "more submission")));
    if (!facts.hung) report.ruled_out.emplace_back("A hang on the device: no job stalled.");
    report.missing.emplace_back("The firmware's status code, which the driver logs only with dynamic debug on.");
    report.next_step =
        "Do not trust that command's output. Check that the driver, firmware and XRT versions belong together; to see "
        "the "
        "firmware's status, load the driver with `dyndbg=+p` and record again.";
    return report;
  }
  return std::nullopt;
}

}  // namespace xdna
