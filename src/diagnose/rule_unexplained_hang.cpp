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
  const bool unseen = timeline.recording.unprivileged || timeline.recording.scope == Scope::User;
  if (unseen || !timeline.faults.empty()) report.candidates.push_back(Verdict::IommuFault);
  if (unseen || !job.reached_mailbox) report.candidates.push_back(Verdict::PowerTransition);
  report.missing.emplace_back(
      "Whether the device finished the job: a lost interrupt, a slow command and a stuck one look alike to the "
      "driver.");
  if (facts.firmware_alive()) {
    report.next_step =
        "Record again. A hang at the same submission every time points to the kernel or its stream; --probe then adds "
        "the state of each DMA channel, and shows whether the job is only slow.";
    return report;
  }
  report.candidates.push_back(Verdict::FirmwareHang);
  for (const Message* request : unanswered_requests(timeline)) {
    report.evidence.push_back(fmt::format(
        "The firmware left a {} query unanswered {}. Firmware may ignore a query, so that alone proves nothing.",
        mailbox::describe(request->opcode), facts.when(request->sent_ns)));
  }
  report.missing.emplace_back("Whether the firmware is alive.");
  if (timeline.recording.unprivileged) {
    report.next_step = "Record again with sudo, which shows what the driver and the firmware did.";
    return report;
  }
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
  report.process = facts.process_of(call.client);
  report.summary = fmt::format("thread {} of pid {} has been in {} for {}{}, with no stuck job on record to explain it",
                               call.tid, call.pid, ioctl_name(call.number), call.found ? "at least " : "",
                               duration_text(duration_ns(facts.timeline, call)));
  report.findings.push_back({"stuck-call", Severity::Cause, report.summary});
  report.evidence.push_back(
      fmt::format("The call {} {}, and {}.", call.found ? "was under way" : "began", facts.when(call.begin_ns),
                  call.end_ns == 0 ? "had not returned when the capture ended" : "was interrupted"));
  const Wait* wait = facts.timeline.wait_of(call);
  report.candidates = {wait != nullptr ? Verdict::UnsignalledFence : Verdict::FirmwareHang, Verdict::NoHang};
  if (wait == nullptr) report.candidates.push_back(Verdict::PowerTransition);
  if (wait != nullptr && wait->point_count != 0) {
    const WaitPoint& point = facts.timeline.wait_points[wait->first_point];
    report.evidence.push_back(fmt::format("It waits for point {} of syncobj {}.", point.point, point.syncobj));
  }
  for (const auto& counters :
       facts.timeline.queries.empty() ? std::vector<Query::Counters>{} : facts.timeline.queries.back().counters) {
    const Context& context = facts.timeline[counters.context];
    if (context.client != call.client) continue;
    report.evidence.push_back(fmt::format("The driver counts {} submitted and {} completed in its context {}.",
                                          counters.submissions, counters.completions, context.handle));
  }
  report.missing.emplace_back(wait != nullptr ? "Who is meant to signal that syncobj."
                                              : "What the driver is waiting for.");
  report.next_step = call.found ? "Start the program again under `xdna-trace record`, or with the daemon running."
                                : "The thread's stacks show what it is blocked on; send them to the program's authors, "
                                  "or to amd/xdna-driver if it is not a wait.";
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
  if (auto inherited = find_inherited_hang(facts)) return inherited;
  std::vector<size_t> calls = stalled_calls(timeline);
  // Killing the process ends its wait, and does not make it healthy.
  for (size_t i = 0; i < timeline.calls.size(); ++i) {
    const Call& call = timeline.calls[i];
    if (call.found && call.result == -EINTR && duration_ns(timeline, call) >= timeline.recording.stall_ns)
      calls.push_back(i);
  }
  if (calls.empty()) return std::nullopt;
  return stuck_call(facts, timeline.calls[*std::ranges::min_element(calls)]);
}

}  // namespace xdna
