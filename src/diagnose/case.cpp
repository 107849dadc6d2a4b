#include "diagnose/case.h"

#include "base/text.h"
#include "formats/mailbox.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

const Message* first_answer_after(const Timeline& timeline, uint64_t time_ns) {
  for (const size_t index : timeline.management) {
    const Message& message = timeline.messages[index];
    if (message.sent_ns > time_ns && message.answered_ns != 0) return &message;
  }
  return nullptr;
}

const Message* sign_of_life(const Case& facts) {
  if (!facts.hung) return nullptr;
  const Timeline& timeline = facts.timeline;
  // Late enough not to have raced with the job's start.
  const Message* answer =
      first_answer_after(timeline, timeline.started_ns(timeline[*facts.hung]) + timeline.recording.stall_ns / 2);
  const auto silent = unanswered_requests(timeline);
  // An answer after a silence may come from firmware that has been restarted.
  return answer != nullptr && (silent.empty() || silent.front()->sent_ns > answer->sent_ns) ? answer : nullptr;
}

std::string fate_of(const Timeline& timeline, const Job& job) {
  const std::string lasted = duration_text(running_ns(timeline, job));
  if (job.timed_out) return fmt::format("the driver timed it out, and ended it after {}", lasted);
  if (job.ended_ns != 0 || (job.sent_ns == 0 && gone_ns(timeline, timeline[job.context]) != 0))
    return fmt::format("it was cancelled with its context after {}", lasted);
  return fmt::format("it was still unfinished {} later", lasted);
}

}  // namespace

Case open_case(const Timeline& timeline, std::optional<size_t> recent_jobs) {
  Case facts{timeline, review_streams(timeline, recent_jobs), std::nullopt};
  for (size_t i = 0; i < timeline.jobs.size(); ++i) {
    const Job& job = timeline.jobs[i];
    if (is_hung(timeline, job) &&
        (!facts.hung || timeline.started_ns(job) < timeline.started_ns(timeline[*facts.hung]))) {
      facts.hung = static_cast<JobId>(i);
    }
  }
  return facts;
}

const Health* Case::health() const {
  if (!hung) return nullptr;
  const Job& job = timeline[*hung];
  const Health* best = nullptr;
  for (const Health& report : timeline.health) {
    const bool while_hung =
        report.time_ns > timeline.started_ns(job) && (job.ended_ns == 0 || report.time_ns < job.ended_ns);
    // The log's report names no context of ours, but is printed as the job is ended.
    const bool as_it_ended = job.timed_out && elapsed(report.time_ns, job.ended_ns) < kSecond &&
                             elapsed(job.ended_ns, report.time_ns) < kSecond;
    if (report.context ? report.context == job.context && while_hung : as_it_ended) best = &report;
  }
  return best;
}

bool Case::firmware_alive() const { return sign_of_life(*this) != nullptr; }

uint64_t Case::until_ns(const Job& job) const { return job.ended_ns != 0 ? job.ended_ns : timeline.recording.end_ns; }

bool Case::never_sent() const {
  if (!hung || timeline.recording.unprivileged) return false;
  const Job& job = timeline[*hung];
  // The driver's timer covers only jobs that it has sent.
  return job.sent_ns == 0 && !job.timed_out && !timeline.lost_between(job.submitted_ns, until_ns(job));
}

const Interrupt* Case::interrupt_for(const Job& job) const {
  // A quick answer can be recorded before its request.
  const uint64_t from_ns =
      std::max(job.submitted_ns, timeline.previous(job) != nullptr ? timeline.previous(job)->ended_ns : 0);
  const auto found = std::find_if(timeline.interrupts.rbegin(), timeline.interrupts.rend(), [&](const Interrupt& next) {
    return (next.irq & 0xFF) == job.channel && next.time_ns > from_ns && next.time_ns < until_ns(job);
  });
  return job.reached_mailbox && found != timeline.interrupts.rend() ? &*found : nullptr;
}

Report::Process Case::process_of(ClientId client) const {
  return {timeline[client].pid, timeline[client].inner_pid, timeline[client].name};
}

std::string Case::describe_job(JobId job) const {
  const Place place = place_of(timeline, job);
  return fmt::format("submission {} (pid {}, context {}{})", place.submission, place.pid, place.context,
                     place.seq ? fmt::format(", seq {}", *place.seq) : "");
}

std::string Case::when(uint64_t time_ns) const {
  return fmt::format("at {:.3f} s", static_cast<double>(elapsed(timeline.recording.start_ns, time_ns)) / kSecond);
}

std::vector<Finding> placed_findings(const Case& facts, const ReviewedRun& run) {
  Place place = place_of(facts.timeline, run.id);
  place.run = name_of(run.checked.phase);
  std::vector<Finding> findings = run.checked.findings;
  for (Finding& finding : findings) finding.place = place;
  return findings;
}

void describe_hang(const Case& facts, Report& report) {
  if (!facts.hung) return;
  const Timeline& timeline = facts.timeline;
  const Job& job = timeline[*facts.hung];
  report.hang_observed = true;
  report.hung_submission = number_of(*facts.hung);
  report.submission = report.submission.value_or(number_of(*facts.hung));
  const char* reached = facts.never_sent() || timeline.recording.unprivileged
                            ? "was queued"
                            : "was queued, and not seen to reach the firmware,";
  report.evidence.push_back(fmt::format("{} {} {}; {}.", capitalised(facts.describe_job(*facts.hung)),
                                        job.reached_mailbox ? "went to the firmware" : reached,
                                        facts.when(job.reached_mailbox ? job.sent_ns : job.submitted_ns),
                                        fate_of(timeline, job)));

  const uint64_t until_ns = facts.until_ns(job);
  if (job.reached_mailbox && !timeline.lost_between(job.sent_ns, until_ns)) {
    report.evidence.emplace_back(facts.interrupt_for(job) != nullptr
                                     ? "Its context got an interrupt meanwhile, but no response to it was collected."
                                     : "Its context got no interrupt meanwhile.");
  }
  for (const Query& query : timeline.queries) {
    const auto ours = std::ranges::find(query.counters, job.context, &Query::Counters::context);
    if (ours == query.counters.end() || query.begin_ns < job.submitted_ns || query.end_ns > until_ns) continue;
    report.evidence.push_back(fmt::format("Asked {}, the driver counted {} submitted and {} completed in that context.",
                                          facts.when(query.begin_ns), ours->submissions, ours->completions));
    break;
  }
  if (const Health* health = facts.health(); health != nullptr && health->fatal_type == 0) {
    std::string position =
        health->op_index == mailbox::kNoOpIndex ? "no op index" : fmt::format("op {}", health->op_index);
    if (health->sub_command && job.is_chain) position += fmt::format(", in sub-command {}", *health->sub_command);
    report.evidence.push_back(
        fmt::format("The firmware's health report shows no fatal error, and gives {}.", position));
  }

  if (const Message* answer = sign_of_life(facts); answer != nullptr && report.verdict != Verdict::FirmwareHang) {
    report.ruled_out.push_back(fmt::format("firmware-hang: the firmware answered {} {}, after the job had stalled.",
                                           mailbox::describe(answer->opcode), facts.when(answer->answered_ns)));
  }
  if (report.verdict == Verdict::FirmwareHang || report.verdict == Verdict::DmaMismatch) {
    report.ruled_out.emplace_back(
        "unsignalled-fence: a submitted job stands behind the fence, and that job did not finish.");
  }
}

}  // namespace xdna
