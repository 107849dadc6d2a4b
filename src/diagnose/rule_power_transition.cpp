#include "base/text.h"
#include "diagnose/case.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

Report power_report(const Case& facts, const PowerChange& change, Confidence confidence, std::string summary) {
  Report report{Verdict::PowerTransition, confidence};
  report.onset_ns = change.begin_ns;
  report.summary = std::move(summary);
  report.findings.push_back({"power-change", Severity::Cause, report.summary});
  report.evidence.push_back(fmt::format("The driver began to {} the NPU {}.", change.resume ? "resume" : "suspend",
                                        facts.when(change.begin_ns)));
  report.driver_at_fault = true;
  report.next_step =
      "Reload the driver or reboot, and report it to amd/xdna-driver. To keep the NPU awake meanwhile: `echo on | sudo "
      "tee /sys/class/accel/accel0/device/power/control`.";
  return report;
}

/// Adds the first call that was under way when the change ended, or that is still blocked behind it.
void add_victim(const Case& facts, const PowerChange& change, Report& report) {
  const Timeline& timeline = facts.timeline;
  const auto call = std::ranges::find_if(timeline.calls, [&](const Call& next) {
    if (timeline[next.client].is_recorder) return false;
    return change.end_ns == 0 ? next.end_ns == 0 : next.result < 0 && next.end_ns > change.begin_ns;
  });
  if (call == timeline.calls.end()) return;
  report.onset_ns = std::min(report.onset_ns, call->begin_ns);
  report.process = facts.process_of(call->client);
  report.evidence.push_back(
      fmt::format("{} of pid {}, begun {}, {}.", ioctl_name(call->number), call->pid, facts.when(call->begin_ns),
                  call->end_ns == 0 ? "has not returned" : "failed: " + errno_text(-call->result)));
}

/// A system suspend gives each context 2 s, and then aborts its jobs.
std::optional<Report> aborted_by(const Case& facts, const PowerChange& change) {
  const Timeline& timeline = facts.timeline;
  const auto job = std::ranges::find_if(timeline.jobs, [&](const Job& next) {
    return !next.answered && !next.timed_out && next.ended_ns > change.begin_ns && next.ended_ns < change.end_ns &&
           elapsed(timeline.started_ns(next), change.begin_ns) < timeline.recording.stall_ns;
  });
  if (change.resume || job == timeline.jobs.end()) return std::nullopt;
  const auto id = static_cast<JobId>(job - timeline.jobs.begin());
  Report report = power_report(
      facts, change, Confidence::Likely,
      fmt::format("submission {} was under way when the NPU was suspended, and was aborted", number_of(id)));
  report.submission = number_of(id);
  report.onset_ns = job->submitted_ns;
  report.next_step = "Do not let the machine sleep during a run: start the program under `systemd-inhibit`.";
  if (facts.hung == id) describe_hang(facts, report);
  return report;
}

}  // namespace

std::optional<Report> find_power_transition(const Case& facts) {
  const Timeline& timeline = facts.timeline;
  const auto silent = unanswered_requests(timeline);
  for (const PowerChange& change : timeline.power) {
    if (auto aborted = change.end_ns != 0 && !change.resume ? aborted_by(facts, change) : std::nullopt) return aborted;
    const bool stuck = &change == stuck_power_change(timeline);
    if (!stuck && change.result == 0) continue;
    // Where the firmware had fallen silent, that is the cause.
    if (!silent.empty() && (stuck || silent.front()->sent_ns < change.end_ns)) return std::nullopt;
    Report report = stuck
                        ? power_report(facts, change, Confidence::Likely,
                                       fmt::format("the driver has been {} the NPU for {}",
                                                   change.resume ? "resuming" : "suspending",
                                                   duration_text(elapsed(change.begin_ns, timeline.recording.end_ns))))
                        : power_report(facts, change, Confidence::Proven,
                                       "the NPU failed to resume: " + errno_text(-change.result));
    report.hang_observed = stuck;
    add_victim(facts, change, report);
    if (facts.never_sent()) describe_hang(facts, report);
    report.ruled_out.emplace_back("firmware-hang: no request to the firmware had gone unanswered.");
    return report;
  }
  return std::nullopt;
}

}  // namespace xdna
