#include "diagnose/diagnose.h"

#include "base/text.h"
#include "diagnose/baseline.h"
#include "diagnose/case.h"
#include "diagnose/circumstances.h"
#include "diagnose/findings.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

constexpr size_t kLiveJobs = 256;

/// The account of the hung job, or of the streams if nothing hung. `fault` and `firmware` are emptied if they are it.
std::optional<Report> explain_device(const Case& facts, std::optional<Report>& fault, std::optional<Report>& firmware) {
  std::optional<Report> mismatch = find_dma_mismatch(facts);
  const bool firmware_explains = firmware && firmware->submission;
  // A deadlock hangs with the firmware alive or dead; a lesser defect does not explain dead firmware.
  if (mismatch && mismatch->confidence == Confidence::Proven &&
      !(firmware_explains && firmware->confidence == Confidence::Proven))
    return mismatch;
  // A descriptor that leaves its buffer is the cause of the fault that follows.
  const bool overran = mismatch && fault && mismatch->submission == fault->submission &&
                       mismatch->findings.front().kind == "buffer-overrun";
  if (overran) {
    mismatch->onset_ns = fault->onset_ns;
    return mismatch;
  }
  if (fault && fault->hang_observed) return std::exchange(fault, std::nullopt);
  if (firmware_explains) return std::exchange(firmware, std::nullopt);
  if (!facts.hung) return mismatch;
  for (const auto rule : {find_held_job, find_uncollected_response, find_slow_command}) {
    if (auto report = rule(facts)) return report;
  }
  return mismatch ? mismatch : find_unexplained_hang(facts);
}

Report no_hang(const Case& facts) {
  const Timeline& timeline = facts.timeline;
  Report report;
  const auto finished =
      std::ranges::count_if(timeline.jobs, [](const Job& job) { return job.ended_ns != 0 || job.end_implied; });
  const auto in_flight = std::ranges::count_if(
      timeline.jobs, [](const Job& job) { return job.seq && job.ended_ns == 0 && !job.end_implied; });
  if (timeline.recording.derived) {
    report.summary = fmt::format("no defect found in {}", count_text(timeline.commands.size(), "run"));
    report.next_step = "To see what a device does, replay it without --offline.";
    return report;
  }
  if (timeline.jobs.empty()) {
    report.summary = timeline.clients.empty() ? "the program did not use the NPU"
                                              : "the program opened the NPU and submitted nothing";
    if (timeline.recording.scope != Scope::Command) report.summary = "nothing was submitted in the time recorded";
  } else if (in_flight == 0) {
    report.summary =
        finished == 1 ? "the one submission finished" : fmt::format("all {} submissions finished", finished);
  } else {
    report.summary = fmt::format("{} finished, and {} had only just begun when the capture ended",
                                 count_text(static_cast<size_t>(finished), "submission"), in_flight);
  }
  // From inside, a program that does not go through libc looks like one that does not use the NPU.
  const bool unseen = timeline.recording.unprivileged ? timeline.clients.empty()
                                                      : std::ranges::any_of(timeline.clients, &Client::found);
  const bool whole = timeline.recording.closed && timeline.gaps.empty() && in_flight == 0 && !unseen;
  report.confidence = whole ? Confidence::Proven : Confidence::Likely;
  if (!timeline.jobs.empty()) {
    const Job& longest = *std::ranges::max_element(
        timeline.jobs, {}, [&](const Job& job) { return job.seq ? running_ns(timeline, job) : 0; });
    report.evidence.push_back(
        fmt::format("{} in {} ran {}; the longest took {}.", count_text(timeline.jobs.size(), "submission"),
                    count_text(timeline.contexts.size(), "context"), count_text(timeline.commands.size(), "stream"),
                    duration_text(longest.seq ? running_ns(timeline, longest) : 0)));
  }
  if (facts.streams.checked != 0) {
    report.ruled_out.push_back(fmt::format("A defect in the {} that could be checked against design and buffers.",
                                           count_text(facts.streams.checked, "stream")));
  }
  report.ruled_out.push_back(fmt::format("A stuck job, a failed command, {}and a wait that no job stands behind.",
                                         timeline.recording.unprivileged ? "" : "a silent firmware, "));
  report.next_step = "If the program seemed to hang, it was busy or waiting somewhere other than the NPU.";
  if (timeline.clients.empty() && timeline.recording.scope == Scope::Command)
    report.next_step += " If it hands its work to a server, record the server.";
  return report;
}

}  // namespace

Report diagnose(const Timeline& timeline, const DiagnoseOptions& options) {
  Case facts = open_case(timeline, options.live ? std::optional(kLiveJobs) : std::nullopt);
  std::optional<Report::Baseline> baseline;
  if (options.baseline != nullptr) baseline = compare_with_baseline(timeline, *options.baseline, facts.streams);
  std::optional<Report> firmware = find_firmware_hang(facts);
  std::optional<Report> fault = find_iommu_fault(facts);
  std::vector<Report> reports;
  const std::optional<Report> power = find_power_transition(facts);
  if (power) reports.push_back(*power);
  if (auto device = power && power->hung_submission ? std::nullopt : explain_device(facts, fault, firmware))
    reports.push_back(std::move(*device));
  for (auto& other :
       {fault, firmware, find_unsignalled_fence(facts), find_failed_command(facts), find_refused_client(facts)}) {
    if (other) reports.push_back(*other);
  }
  if (std::ranges::none_of(reports, &Report::hang_observed) && !facts.hung) {
    if (auto unexplained = find_unexplained_hang(facts)) reports.push_back(std::move(*unexplained));
  }

  // The verdict is the earliest cause of a hang; only if nothing hung is it the earliest defect or failure.
  std::ranges::stable_sort(reports, {},
                           [](const Report& report) { return std::pair(!report.hang_observed, report.onset_ns); });
  Report report = reports.empty() ? no_hang(facts) : reports.front();
  for (size_t i = 1; i < reports.size(); ++i) {
    for (Finding& finding : reports[i].findings) {
      finding.severity = finding.severity == Severity::Cause ? Severity::Defect : finding.severity;
      report.findings.push_back(std::move(finding));
    }
  }
  add_other_findings(facts, report);
  if (report.verdict == Verdict::DmaMismatch) advise_on_mismatch(report);
  if (report.verdict != Verdict::NoHang) add_log(facts, report);
  add_process(facts, report);
  add_gaps(facts, options.live, report);
  report.baseline = std::move(baseline);
  report.hang_observed &= !timeline.recording.derived;
  return report;
}

}  // namespace xdna
