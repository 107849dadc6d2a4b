#include "base/text.h"
#include "diagnose/case.h"
#include "formats/ioctl.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

/// Whether the capture shows that nothing signalled the point, or could have.
bool is_orphan(const Timeline& timeline, const Call& call, const WaitPoint& point) {
  const uint64_t until_ns = call.begin_ns + duration_ns(timeline, call);
  if (!point.context) {
    const bool signalled_by_cpu = std::ranges::any_of(timeline.calls, [&](const Call& other) {
      return other.client == call.client &&
             (other.number == XDNA_IOCTL_SYNCOBJ_TIMELINE_SIGNAL || other.number == XDNA_IOCTL_SYNCOBJ_SIGNAL ||
              (other.number == XDNA_IOCTL_SYNCOBJ_EXPORT && other.handle == point.syncobj));
    });
    return !point.other_signallers && !signalled_by_cpu && !timeline.lost_between(0, until_ns);
  }
  const Context& context = timeline[*point.context];
  const bool submitted = timeline.submissions(context) > point.point;
  const bool being_submitted = std::ranges::any_of(timeline.open_calls, [&](const auto& open) {
    const Call& other = timeline.calls[open.second];
    return other.number == XDNA_IOCTL_EXEC_CMD && other.client == context.client && other.handle == context.handle;
  });
  return !submitted && !being_submitted && context.created_ns != 0 &&
         !timeline.lost_between(context.created_ns, until_ns);
}

Report orphan_report(const Case& facts, const Call& call, const Wait& wait, const WaitPoint& point) {
  const Timeline& timeline = facts.timeline;
  Report report{Verdict::UnsignalledFence, point.context ? Confidence::Proven : Confidence::Likely, true};
  report.onset_ns = call.begin_ns;
  report.process = facts.process_of(call.client);
  report.summary =
      fmt::format("thread {} of pid {} waits for point {} of syncobj {}, which no submitted job stands behind",
                  call.tid, call.pid, point.point, point.syncobj);
  report.findings.push_back({"orphan-wait", Severity::Cause, report.summary});
  report.evidence.push_back(
      fmt::format("The wait began {} with {}, and {} after {}.", facts.when(call.begin_ns),
                  wait.timeout_ns ? "a deadline of " + duration_text(*wait.timeout_ns) : "no deadline",
                  call.end_ns == 0 ? "had not ended" : (call.result == -ETIME ? "expired" : "was interrupted"),
                  duration_text(duration_ns(timeline, call))));
  if (!point.context) {
    report.evidence.emplace_back(
        "The process made that syncobj itself. It belongs to no context, and was never signalled or shared.");
  } else if (const Context& context = timeline[*point.context]; timeline.submissions(context) == 0) {
    report.evidence.push_back(
        fmt::format("That syncobj is context {}'s, which has had no submission.", context.handle));
  } else {
    report.evidence.push_back(fmt::format("That syncobj is context {}'s, whose last submission is point {}.",
                                          context.handle, timeline.submissions(context) - 1));
  }
  const auto refused = std::find_if(timeline.jobs.rbegin(), timeline.jobs.rend(), [&](const Job& job) {
    return job.result != 0 && job.context == point.context && job.submitted_ns < call.begin_ns;
  });
  if (refused != timeline.jobs.rend()) {
    report.evidence.push_back(fmt::format("The driver had refused a submission to that context {}: {}.",
                                          facts.when(refused->submitted_ns), errno_text(-refused->result)));
  }
  report.evidence.emplace_back("No event was lost, so no submission can have been missed.");
  if (!facts.hung) report.ruled_out.emplace_back("firmware-hang and dma-mismatch: no job is stuck on the device.");
  report.next_step =
      "The fault is in the application or its runtime, and no timeout in the driver will end this wait. Look for a "
      "submission "
      "that failed or was skipped before it, or a sequence number taken from another context.";
  return report;
}

}  // namespace

std::optional<Report> find_unsignalled_fence(const Case& facts) {
  const Timeline& timeline = facts.timeline;
  for (size_t index = 0; index < timeline.calls.size(); ++index) {
    const Call& call = timeline.calls[index];
    const Wait* wait = timeline.wait_of(call);
    if (wait == nullptr || wait->point_count == 0 || (call.end_ns != 0 && call.result == 0) ||
        duration_ns(timeline, call) < timeline.recording.stall_ns) {
      continue;
    }
    const auto first = timeline.wait_points.begin() + wait->first_point;
    const auto last = first + wait->point_count;
    const auto orphaned = [&](const WaitPoint& point) { return is_orphan(timeline, call, point); };
    const auto orphan = std::find_if(first, last, orphaned);
    if (orphan != last && (wait->needs_all || (!wait->partial && std::all_of(first, last, orphaned)))) {
      Report report = orphan_report(facts, call, *wait, *orphan);
      report.orphan_call = index;
      report.orphan_point = static_cast<size_t>(orphan - timeline.wait_points.begin());
      return report;
    }
  }
  return std::nullopt;
}

}  // namespace xdna
