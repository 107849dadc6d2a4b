// A job's fence that stays unsignalled through no fault of the device: it never got the job, or it has answered.
#include "base/text.h"
#include "diagnose/case.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

Report host_report(const Case& facts, JobId id, const char* kind, std::string_view what) {
  Report report{Verdict::UnsignalledFence, Confidence::Likely};
  report.onset_ns = facts.timeline.started_ns(facts.timeline[id]);
  report.summary = fmt::format("submission {} {}", number_of(id), what);
  report.findings.push_back({kind, Severity::Cause, report.summary, place_of(facts.timeline, id)});
  describe_hang(facts, report);
  report.driver_at_fault = true;
  report.next_step =
      "The fault is on the host's side of the mailbox, not in the model. Reload the driver, and report it to "
      "amd/xdna-driver with this report. While it hangs, `echo w | sudo tee /proc/sysrq-trigger` logs the blocked "
      "workers.";
  return report;
}

}  // namespace

std::optional<Report> find_held_job(const Case& facts) {
  if (!facts.hung || !facts.never_sent()) return std::nullopt;
  const Timeline& timeline = facts.timeline;
  const Job& job = timeline[*facts.hung];
  // A reset or a power change stops the scheduler for its own reasons, which other rules wait to see.
  const auto overlaps = [&](const auto& span) {
    return span.begin_ns < facts.until_ns(job) &&
           (span.end_ns == 0 || span.end_ns + timeline.recording.stall_ns > facts.until_ns(job));
  };
  if (std::ranges::any_of(timeline.timeouts, overlaps) || std::ranges::any_of(timeline.power, overlaps))
    return std::nullopt;
  Report report =
      host_report(facts, *facts.hung, "held-on-host", "is held on the host: the driver never sent it to the firmware");
  report.evidence.emplace_back(
      job.run_ns != 0 ? "The scheduler began to run it, and no mailbox request followed."
                      : "No earlier job of its context is unfinished, and the scheduler sent nothing for it.");
  report.ruled_out.emplace_back("dma-mismatch and slow-command: the device never had the job.");
  return report;
}

std::optional<Report> find_uncollected_response(const Case& facts) {
  if (!facts.hung) return std::nullopt;
  const Timeline& timeline = facts.timeline;
  const Job& job = timeline[*facts.hung];
  const Interrupt* interrupt = facts.interrupt_for(job);
  if (interrupt == nullptr || timeline.lost_between(job.submitted_ns, facts.until_ns(job))) return std::nullopt;

  // An interrupt alone may be a late one for the job before, which the worker then finds nothing behind.
  // AMD's legacy driver can poll a channel, and then never starts that worker.
  const bool has_worker = std::ranges::any_of(
      timeline.interrupts, [&](const Interrupt& other) { return other.irq == interrupt->irq && other.served; });
  const bool starved = !interrupt->served && has_worker &&
                       elapsed(interrupt->time_ns, facts.until_ns(job)) >= timeline.recording.stall_ns / 2;
  const std::string channel = fmt::format("xdna_mailbox.{}: ", interrupt->irq);
  const bool rejected = std::ranges::any_of(timeline.log, [&](const LogLine& line) {
    return line.time_ns + kSecond > interrupt->time_ns && line.time_ns < interrupt->time_ns + kSecond &&
           (line.text.find(channel + "Unexpected ret") != std::string::npos ||
            line.text.find(channel + "Channel in bad state") != std::string::npos);
  });
  if (!starved && !rejected) return std::nullopt;
  Report report = host_report(facts, *facts.hung, "uncollected-response",
                              "got a response from the firmware, which the driver never collected");
  report.evidence.push_back(fmt::format(
      "The interrupt came {}, and {}.", facts.when(interrupt->time_ns),
      rejected ? "the driver logged that it had given up on that channel" : "the driver's worker never started"));
  report.missing.emplace_back("What the response said.");
  if (rejected) {
    report.next_step =
        "The driver could not read the firmware's response. Check that their versions belong together, "
        "and report it to amd/xdna-driver with this report.";
  }
  return report;
}

}  // namespace xdna
