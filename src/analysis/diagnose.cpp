#include "analysis/diagnose.h"

#include "analysis/arbiter.h"
#include "analysis/array_snapshot.h"
#include "analysis/background.h"
#include "analysis/baseline.h"
#include "analysis/flm_account.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

constexpr size_t kLiveJobs = 256, kMaxTroubledProcesses = 32;

/// Whether the capture would have shown any use of the NPU that the program made.
bool saw_everything(const Timeline& timeline) {
  const Recording& recording = timeline.recording;
  if (recording.derived || !recording.closed || !timeline.gaps.empty()) return false;
  if (recording.left_running != 0 || has_unknown_npu(recording) || recording.unknown_marker) return false;
  // From inside, a program that does not go through libc looks like one that does not use the NPU.
  if (recording.unprivileged) return !timeline.clients.empty();
  return std::ranges::none_of(timeline.clients, &Client::found);
}

bool left_streams_unchecked(const Case& facts) {
  return facts.timeline.forgot_distinct_streams || facts.streams.skipped.contains({SkipReason::Kind::OutOfSteps});
}

Diagnosis no_hang(const Case& facts) {
  const Timeline& timeline = facts.timeline;
  grounds::NoTrouble calm{.contexts = timeline.contexts.size(), .opened_npu = !timeline.clients.empty()};
  calm.longest_ns = timeline.longest_forgotten_ns;
  for (const Context& context : timeline.contexts) calm.finished += context.forgotten_jobs;
  for (const Job& job : timeline.jobs) {
    if (job.ended_ns != 0 || job.end_implied) {
      ++calm.finished;
    } else if (job.seq) {
      ++calm.in_flight;
    } else if (job.result == 0) {
      ++calm.untracked;
    }
    if (job.seq) calm.longest_ns = std::max(calm.longest_ns, running_ns(timeline, job));
  }
  Diagnosis diagnosis;
  if (saw_everything(timeline) && calm.in_flight + calm.untracked == 0 && !left_streams_unchecked(facts))
    diagnosis.confidence = Confidence::Proven;
  diagnosis.grounds = calm;
  return diagnosis;
}

/// Nothing was found, though the trouble may lie in what cannot be read.
Diagnosis damaged() {
  Diagnosis diagnosis;
  leave_open(diagnosis, {Verdict::NoHang, Verdict::DmaMismatch, Verdict::FirmwareHang, Verdict::UnsignalledFence});
  diagnosis.grounds = grounds::Damaged{};
  return diagnosis;
}

/// Keeps of a rule's answer only which job or process it was about.
Diagnosis withhold(const Diagnosis& answer) {
  Diagnosis diagnosis;
  leave_open(diagnosis, {Verdict::NoHang, Verdict::DmaMismatch, Verdict::FirmwareHang, Verdict::UnsignalledFence,
                         Verdict::SlowCommand});
  diagnosis.hang_observed = answer.hang_observed;
  diagnosis.submission = answer.hung_submission ? answer.hung_submission : answer.submission;
  diagnosis.hung_submission = answer.hung_submission;
  diagnosis.process = answer.process;
  diagnosis.onset_ns = answer.onset_ns;
  diagnosis.grounds = grounds::UnknownHardware{};
  return diagnosis;
}

Diagnosis choose(const Case& facts) {
  const Recording& recording = facts.timeline.recording;
  std::optional<Diagnosis> chosen = arbitrate(facts);
  if (!chosen) return recording.unreadable_bytes != 0 ? damaged() : no_hang(facts);
  if (has_unknown_npu(recording) || recording.unknown_marker) return withhold(*chosen);
  return std::move(*chosen);
}

Diagnosis conclude(const Case& facts, bool live) {
  Diagnosis diagnosis = choose(facts);
  add_other_findings(facts, diagnosis);
  if (diagnosis.verdict == Verdict::DmaMismatch) blame_model_shape(diagnosis);
  if (diagnosis.verdict != Verdict::NoHang) add_log(facts, diagnosis);
  add_process(facts, diagnosis);
  add_source(facts, live, diagnosis);
  add_flm_account(facts.timeline, diagnosis);
  add_device_state(facts.timeline, diagnosis);
  if (!diagnosis.cores) diagnosis.cores = facts.streams.cores;
  diagnosis.model_steps = facts.streams.steps;
  if (facts.timeline.recording.derived) diagnosis.hang_observed = false;
  return diagnosis;
}

/// The processes in which something hung or failed.
std::vector<uint32_t> troubled_processes(const Timeline& timeline) {
  std::vector<uint32_t> pids;
  const auto add = [&](const Client& client) {
    if (!client.is_recorder && pids.size() < kMaxTroubledProcesses) add_once(pids, client.pid);
  };
  for (const Job& job : timeline.jobs) {
    if (is_hung(timeline, job) || has_failed(job)) add(timeline.client_of(job));
  }
  for (const Call& call : timeline.calls) {
    const bool succeeded = call.end_ns != 0 && call.result == 0;
    if (!succeeded && duration_ns(timeline, call) >= timeline.recording.stall_ns) add(timeline[call.client]);
  }
  return pids;
}

/// Firmware that is silent, or a device that will not wake, is one incident however many processes it stops.
bool has_same_cause(const Diagnosis& a, const Diagnosis& b) {
  if (a.findings.empty() || b.findings.empty()) return false;
  const FindingKind kind = a.findings.front().kind();
  const bool stops_all = kind == FindingKind::UnansweredRequest || kind == FindingKind::PowerChange;
  return stops_all && a.verdict == b.verdict;
}

/// The finding of a process that only waits behind a recorded job, or null.
const Finding* blocked_by_recorded_job(const Diagnosis& diagnosis) {
  const Finding* first = diagnosis.findings.empty() ? nullptr : &diagnosis.findings.front();
  const auto* blocked = first != nullptr ? std::get_if<causes::BlockedJob>(&first->cause) : nullptr;
  return blocked != nullptr && blocked->older_submission ? first : nullptr;
}

void add_other_incidents(Case& facts, bool live, Diagnosis& first) {
  for (const uint32_t pid : troubled_processes(facts.timeline)) {
    if (first.process && first.process->pid == pid) continue;
    focus_on(facts, pid);
    Diagnosis other = conclude(facts, live);
    const auto same_cause = [&](const Diagnosis& earlier) { return has_same_cause(other, earlier); };
    if (const Finding* blocked = blocked_by_recorded_job(other)) {
      first.findings.emplace_back(*blocked).severity = Severity::Note;
    } else if (is_incident(other) && !same_cause(first) && std::ranges::none_of(first.other_incidents, same_cause)) {
      first.other_incidents.push_back(std::move(other));
    }
  }
  std::ranges::stable_sort(first.other_incidents, {}, &Diagnosis::onset_ns);
}

}  // namespace

Diagnosis diagnose(const Timeline& timeline, const DiagnoseOptions& options) {
  ReviewOptions review{.cores = options.cores, .step_budget = options.step_budget};
  if (options.live) review.recent_jobs = kLiveJobs;
  Case facts = open_case(timeline, review);
  std::optional<BaselineComparison> baseline;
  if (options.baseline != nullptr) baseline = compare_with_baseline(timeline, *options.baseline, facts.streams);

  Diagnosis diagnosis = conclude(facts, options.live);
  diagnosis.baseline = std::move(baseline);
  if (diagnosis.verdict != Verdict::NoHang && !timeline.recording.derived)
    add_other_incidents(facts, options.live, diagnosis);
  return diagnosis;
}

}  // namespace xdna
