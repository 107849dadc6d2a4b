#include "base/text.h"
#include "diagnose/case.h"
#include "diagnose/findings.h"
#include "formats/array_status.h"

namespace xdna {
namespace {

bool proves_hang(const Case& facts, const ReviewedRun& run) {
  return (run.id.job == facts.hung || facts.timeline.recording.derived) && run.checked.outcome == Outcome::Deadlock;
}

/// Whether the run is in the hung job, or ran before it in the same context.
bool can_explain(const Case& facts, const ReviewedRun& run) {
  if (!facts.hung) return true;
  if (facts.never_sent()) return false;
  const Job& hung = facts.timeline[*facts.hung];
  const Job& job = facts.timeline[run.id.job];
  return job.context == hung.context && job.seq <= hung.seq;
}

void compare_with_array_status(const Case& facts, const Stall& stall, const Job& job, Report& report) {
  for (const Query& query : facts.timeline.queries) {
    if (query.array_status.empty() || query.array_context.value_or(job.context) != job.context ||
        query.begin_ns < job.submitted_ns || (job.ended_ns != 0 && query.end_ns > job.ended_ns))
      continue;
    const auto agreeing = std::ranges::count_if(stall.chain, [&](const Waiter& waiter) {
      const uint32_t status = channel_status(query.array_status, waiter.channel).value_or(0);
      if (waiter.blocked == Blocked::NoTask || waiter.blocked == Blocked::NoToken) return !bit(status, kRunning);
      return bit(status, kRunning) && bit(status, kStalledOnLock) == (waiter.blocked == Blocked::OnLock);
    });
    report.evidence.push_back(
        fmt::format("The array status {} this: {} of the {} in the chain {} in the state that the model predicts.",
                    static_cast<size_t>(agreeing) == stall.chain.size() ? "confirms" : "does not confirm", agreeing,
                    count_text(stall.chain.size(), "channel"), agreeing == 1 ? "is" : "are"));
    return;
  }
}

}  // namespace

std::optional<Report> find_dma_mismatch(const Case& facts) {
  const auto& runs = facts.streams.runs;
  const auto cause = std::ranges::find_if(
      runs, [&](const ReviewedRun& run) { return run.checked.has_defect() && can_explain(facts, run); });
  if (cause == runs.end()) return std::nullopt;
  // A deadlock in the hung job stands on its own, whatever lesser defect came before it.
  const auto deadlock = std::ranges::find_if(runs, [&](const ReviewedRun& run) { return proves_hang(facts, run); });
  const ReviewedRun& run = deadlock != runs.end() ? *deadlock : *cause;
  const Job& job = facts.timeline[run.id.job];

  Report report{Verdict::DmaMismatch, proves_hang(facts, run) && run.certain ? Confidence::Proven : Confidence::Likely};
  report.submission = number_of(run.id.job);
  report.onset_ns = facts.timeline.started_ns(job);
  report.findings = placed_findings(facts, run);
  report.findings.front().severity = Severity::Cause;
  report.summary =
      fmt::format("{}: {}", name_of(report.findings.front().place.value_or(Place{})), headline(run.checked.findings));
  describe_hang(facts, report);

  if (proves_hang(facts, run) && run.checked.stall) {
    report.evidence.emplace_back(
        "The array model, running the recorded stream on the recorded design, cannot get past that op whatever the "
        "cores do.");
    compare_with_array_status(facts, *run.checked.stall, job, report);
    if (!run.certain) {
      report.missing.emplace_back(
          "The model started from a freshly loaded design, since not every earlier run of this context is in the "
          "capture exactly. Record from the start with --streams=all for a proof.");
    }
  } else if (facts.timeline.recording.derived) {
    report.evidence.emplace_back("The defect is in the stream. It is not known to hang.");
  } else if (!facts.hung) {
    const bool completed = job.state == ErtState::Completed;
    report.evidence.push_back(
        fmt::format("No job hung{}. The defect is in the recorded stream all the same, and can give wrong results or "
                    "hang a later run.",
                    completed ? ", and the device completed this one" : ""));
  } else if (run.id.job != facts.hung) {
    report.evidence.push_back(
        fmt::format("Submission {} ended, but its defect can leave the design part-way through its work, and the job "
                    "that hung came later in the same context.",
                    number_of(run.id.job)));
    report.summary += fmt::format("; submission {} then hung", number_of(*facts.hung));
  } else {
    report.evidence.emplace_back(
        "The defect is in the job that hung. That it is what stopped the device is not proved.");
  }
  return report;
}

}  // namespace xdna
