#include "base/text.h"
#include "diagnose/case.h"
#include "formats/mailbox.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

struct StreamFacts {
  uint32_t checked = 0, safe = 0;
};

StreamFacts streams_of(const Case& facts, JobId job) {
  StreamFacts streams;
  for (const ReviewedRun& run : facts.streams.runs) {
    if (run.id.job != job) continue;
    streams.checked += run.checked.outcome != Outcome::NotAnalysed ? 1 : 0;
    streams.safe += run.checked.outcome == Outcome::Safe && run.certain ? 1 : 0;
  }
  return streams;
}

Report stuck_job(const Case& facts, JobId id) {
  const Timeline& timeline = facts.timeline;
  const Job& job = timeline[id];
  Report report{Verdict::Undetermined};
  report.onset_ns = timeline.started_ns(job);
  report.summary =
      fmt::format("submission {} {} {}, and the capture does not show why", number_of(id),
                  job.timed_out ? "timed out after" : "did not finish in", duration_text(running_ns(timeline, job)));
  report.findings.push_back({"stuck-job", Severity::Cause, report.summary, place_of(timeline, id)});
  describe_hang(facts, report);

  const auto [checked, safe] = streams_of(facts, id);
  if (safe == job.command_count && safe != 0) {
    report.ruled_out.emplace_back("dma-mismatch: on the array model its stream runs to the end under every timing.");
  } else {
    report.candidates.push_back(Verdict::DmaMismatch);
    if (checked == job.command_count) {
      report.evidence.emplace_back("No defect was found in its streams, but they could not be proved safe.");
    } else {
      report.missing.push_back(fmt::format("{} of its {} could not be checked.", job.command_count - checked,
                                           count_text(job.command_count, "stream")));
    }
  }
  if (checked < job.command_count && job.ended_ns == 0) {
    report.missing.emplace_back(
        "This driver may let streams be read only when the program's wait ends, as it does at Ctrl-C.");
  }
  report.candidates.push_back(Verdict::UnsignalledFence);
  report.candidates.push_back(Verdict::SlowCommand);
  report.missing.emplace_back(
      "Whether the device finished the job: a lost interrupt, a slow command and a stuck one look alike to the "
      "driver.");
  if (facts.firmware_alive()) {
    report.next_step =
        "Record again. A hang at the same submission every time points to the kernel or its stream; --probe then adds "
        "the "
        "state of each DMA channel. If the job may only be slow, load the driver with a larger tdr_timeout_ms.";
    return report;
  }
  report.candidates.push_back(Verdict::FirmwareHang);
  for (const Message* request : unanswered_requests(timeline)) {
    report.evidence.push_back(fmt::format(
        "The firmware left a {} query unanswered {}. Firmware may ignore a query, so that alone proves nothing.",
        mailbox::describe(request->opcode), facts.when(request->sent_ns)));
  }
  report.missing.emplace_back("Whether the firmware is alive.");
  report.next_step =
      unanswered_requests(timeline).empty()
          ? "Keep recording until the driver times the job out, or start another NPU program: either makes the driver "
            "ask the firmware something, which shows whether it is alive."
          : "Reload the driver and record again with --passive, so that the driver's own request is the first.";
  return report;
}

Report lost_end(const Case& facts, JobId id) {
  Report report{Verdict::Undetermined};
  report.onset_ns = facts.timeline[id].submitted_ns;
  report.submission = number_of(id);
  report.summary = fmt::format("the capture has no end for submission {}, but it lost events there", number_of(id));
  report.candidates = {Verdict::NoHang, Verdict::DmaMismatch, Verdict::FirmwareHang, Verdict::UnsignalledFence};
  report.next_step = "Record again with --streams=none, which makes the least data.";
  return report;
}

Report stuck_call(const Case& facts, const Call& call) {
  const bool return_may_be_lost = facts.timeline.lost_between(call.begin_ns, facts.timeline.recording.end_ns);
  Report report{Verdict::Undetermined, Confidence::Likely, !return_may_be_lost};
  report.onset_ns = call.begin_ns;
  report.summary = fmt::format("thread {} of pid {} has been in {} for {}, with no stuck job to explain it", call.tid,
                               call.pid, ioctl_name(call.number), duration_text(duration_ns(facts.timeline, call)));
  report.findings.push_back({"stuck-call", Severity::Cause, report.summary});
  report.evidence.push_back(
      fmt::format("The call began {}, and had not returned when the capture ended.", facts.when(call.begin_ns)));
  const bool waits = facts.timeline.wait_of(call) != nullptr;
  report.candidates = {waits ? Verdict::UnsignalledFence : Verdict::FirmwareHang, Verdict::NoHang};
  report.missing.emplace_back(waits ? "Who is meant to signal that syncobj." : "What the driver is waiting for.");
  report.next_step = fmt::format("While it hangs, `sudo cat /proc/{}/task/{}/stack` shows where the thread is blocked.",
                                 call.pid, call.tid);
  return report;
}

}  // namespace

std::optional<Report> find_unexplained_hang(const Case& facts) {
  if (facts.hung) return stuck_job(facts, *facts.hung);
  const Timeline& timeline = facts.timeline;
  for (const Context& context : timeline.contexts) {
    if (context.first_unfinished >= context.jobs.size()) continue;
    const JobId id = context.jobs[context.first_unfinished];
    if (end_may_be_lost(timeline, timeline[id])) return lost_end(facts, id);
  }
  const std::vector<size_t> calls = stalled_calls(timeline);
  if (calls.empty()) return std::nullopt;
  return stuck_call(facts, timeline.calls[*std::ranges::min_element(calls)]);
}

}  // namespace xdna
