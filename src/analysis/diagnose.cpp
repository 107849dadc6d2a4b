#include "analysis/diagnose.h"

#include "analysis/arbiter.h"
#include "analysis/background.h"
#include "analysis/baseline.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

constexpr size_t kLiveJobs = 256;

/// Whether the capture would have shown any use of the NPU that the program made.
bool saw_everything(const Timeline& timeline) {
  const Recording& recording = timeline.recording;
  if (recording.derived || !recording.closed || !timeline.gaps.empty()) return false;
  // From inside, a program that does not go through libc looks like one that does not use the NPU.
  if (recording.unprivileged) return !timeline.clients.empty();
  return std::ranges::none_of(timeline.clients, &Client::found);
}

bool ran_out_of_steps(const StreamReview& streams) { return streams.skipped.contains({SkipReason::Kind::OutOfSteps}); }

Diagnosis no_hang(const Case& facts) {
  const Timeline& timeline = facts.timeline;
  grounds::NoTrouble calm{.contexts = timeline.contexts.size(), .opened_npu = !timeline.clients.empty()};
  for (const Job& job : timeline.jobs) {
    if (job.ended_ns != 0 || job.end_implied) {
      ++calm.finished;
    } else if (job.seq) {
      ++calm.in_flight;
    }
    if (job.seq) calm.longest_ns = std::max(calm.longest_ns, running_ns(timeline, job));
  }
  Diagnosis diagnosis;
  if (saw_everything(timeline) && calm.in_flight == 0 && !ran_out_of_steps(facts.streams))
    diagnosis.confidence = Confidence::Proven;
  diagnosis.grounds = calm;
  return diagnosis;
}

}  // namespace

Diagnosis diagnose(const Timeline& timeline, const DiagnoseOptions& options) {
  ReviewOptions review{.cores = options.cores, .step_budget = options.step_budget};
  if (options.live) review.recent_jobs = kLiveJobs;
  Case facts = open_case(timeline, review);
  std::optional<BaselineComparison> baseline;
  if (options.baseline != nullptr) baseline = compare_with_baseline(timeline, *options.baseline, facts.streams);

  std::optional<Diagnosis> chosen = arbitrate(facts);
  Diagnosis diagnosis = chosen ? std::move(*chosen) : no_hang(facts);
  add_other_findings(facts, diagnosis);
  if (diagnosis.verdict == Verdict::DmaMismatch) blame_model_shape(diagnosis);
  if (diagnosis.verdict != Verdict::NoHang) add_log(facts, diagnosis);
  add_process(facts, diagnosis);
  add_source(facts, options.live, diagnosis);
  if (!diagnosis.cores) diagnosis.cores = facts.streams.cores;
  diagnosis.model_steps = facts.streams.steps;
  diagnosis.baseline = std::move(baseline);
  if (timeline.recording.derived) diagnosis.hang_observed = false;
  return diagnosis;
}

}  // namespace xdna
