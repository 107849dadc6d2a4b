#include "base/text.h"
#include "diagnose/case.h"
#include "formats/mailbox.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

/// How the job failed, or nothing if it did not.
std::string failure_of(const Timeline& timeline, const Job& job) {
  if (!has_failed(job) || is_hung(timeline, job)) return {};
  if (job.result != 0) return "was refused by the driver: " + errno_text(-job.result);
  if (job.status != 0) {
    return fmt::format("was failed by the firmware{}, for {}",
                       job.is_chain ? fmt::format(" at sub-command {}", job.failed_command) : "",
                       mailbox::describe_status(job.status));
  }
  if (job.answered) return fmt::format("was failed by the firmware, and ended in state {}", name_of(job.state));
  // An abort can be the fallout of a reset, a suspend or the context's end.
  if (timeline.recording.unprivileged)
    return job.state != ErtState::Abort ? "ended in state " + name_of(job.state) : "";
  return job.end_implied && !job.reached_mailbox && !timeline.lost_between(job.submitted_ns, timeline.recording.end_ns)
             ? fmt::format("never reached the firmware, yet its fence was signalled with the command in state {}",
                           name_of(job.state))
             : "";
}

/// Adds what the application did next.
void describe_sequel(const Case& facts, const Job& failed, Report& report) {
  const Timeline& timeline = facts.timeline;
  const ClientId client = timeline[failed.context].client;
  const auto later = std::ranges::count_if(timeline.jobs, [&](const Job& job) {
    return job.submitted_ns > std::max(failed.submitted_ns, failed.ended_ns) && timeline[job.context].client == client;
  });
  const auto busy = std::ranges::find_if(timeline.stacks, [&](const Stack& stack) {
    return stack.tid == failed.tid && stack.running && stack.time_ns > failed.submitted_ns;
  });
  if (later != 0) {
    report.summary += "; the application carried on";
    report.evidence.push_back(
        fmt::format("The application then made {}.", count_text(static_cast<uint64_t>(later), "more submission")));
  } else if (busy != timeline.stacks.end()) {
    report.summary += "; the application then stayed busy on the CPU";
    report.evidence.push_back(fmt::format(
        "The thread that submitted it was running {}, and has submitted nothing since. It may be polling for a state "
        "that will not come.",
        facts.when(busy->time_ns)));
  }
}

}  // namespace

std::optional<Report> find_failed_command(const Case& facts) {
  const Timeline& timeline = facts.timeline;
  for (size_t i = 0; i < timeline.jobs.size(); ++i) {
    const Job& job = timeline.jobs[i];
    const std::string failure = failure_of(timeline, job);
    if (failure.empty()) continue;
    const auto id = static_cast<JobId>(i);
    Report report{Verdict::CommandFailed, Confidence::Proven};
    report.submission = number_of(id);
    report.onset_ns = job.submitted_ns;
    report.summary = fmt::format("submission {} {}", number_of(id), failure);
    Place place = place_of(timeline, id);
    if (job.status != 0 && job.is_chain) place.sub_command = job.failed_command;
    place.runlist_offset = job.runlist_offset;
    report.findings.push_back({"failed-command", Severity::Cause, report.summary, place});
    report.evidence.push_back(
        fmt::format("{} was made {}.", capitalised(facts.describe_job(id)), facts.when(report.onset_ns)));
    describe_sequel(facts, job, report);
    if (!facts.hung) report.ruled_out.emplace_back("A hang on the device: no job stalled.");
    if (job.status == 0 && job.result == 0) report.missing.emplace_back("The firmware's status code.");
    report.next_step =
        "Do not trust that command's output. Check that the driver, firmware and XRT versions belong together, and "
        "tell the application's authors if it did not report the failure.";
    // A submission wakes the device, so from inside the process a refusal may be the device's failure.
    const bool commands_fault =
        job.result == 0 || job.result == -EFAULT || job.result == -ENOENT || job.result == -E2BIG;
    if (timeline.recording.unprivileged && !commands_fault) {
      report.verdict = Verdict::Undetermined;
      report.confidence = Confidence::Likely;
      report.candidates = {Verdict::CommandFailed, Verdict::PowerTransition, Verdict::FirmwareHang};
      report.next_step = "`sudo dmesg | grep amdxdna` gives the driver's reason.";
    }
    return report;
  }
  return std::nullopt;
}

}  // namespace xdna
