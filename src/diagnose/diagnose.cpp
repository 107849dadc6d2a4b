#include "diagnose/diagnose.h"

#include "base/text.h"
#include "diagnose/baseline.h"
#include "diagnose/case.h"
#include "diagnose/findings.h"
#include "formats/ioctl.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

constexpr size_t kLiveJobs = 256, kMaxFindings = 20, kMaxLogLines = 3;

/// The account of the hung job, or of the streams if nothing hung.
std::optional<Report> explain_device(const Case& facts, std::optional<Report>& firmware) {
  std::optional<Report> mismatch = find_dma_mismatch(facts);
  const bool firmware_explains = firmware && firmware->submission;
  // A deadlock hangs with the firmware alive or dead; a lesser defect does not explain dead firmware.
  if (mismatch && mismatch->confidence == Confidence::Proven &&
      !(firmware_explains && firmware->confidence == Confidence::Proven))
    return mismatch;
  if (firmware_explains) return std::exchange(firmware, std::nullopt);
  if (mismatch && facts.hung) return mismatch;
  return facts.hung ? find_unexplained_hang(facts) : mismatch;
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
  } else if (in_flight == 0) {
    report.summary =
        finished == 1 ? "the one submission finished" : fmt::format("all {} submissions finished", finished);
  } else {
    report.summary = fmt::format("{} finished, and {} had only just begun when the capture ended",
                                 count_text(static_cast<size_t>(finished), "submission"), in_flight);
  }
  const bool whole = timeline.recording.closed && timeline.gaps.empty() && in_flight == 0;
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
  report.ruled_out.emplace_back(
      "A stuck job, a failed command, a silent firmware, and a wait that no job stands behind.");
  report.next_step = "If the program seemed to hang, it was busy or waiting somewhere other than the NPU.";
  if (timeline.clients.empty()) report.next_step += " If it hands its work to a server, record the server.";
  return report;
}

void add_other_findings(const Case& facts, Report& report) {
  const Timeline& timeline = facts.timeline;
  for (const ReviewedRun& run : facts.streams.runs) {
    for (Finding& finding : placed_findings(facts, run)) {
      const bool repeats =
          std::ranges::any_of(report.findings, [&](const Finding& other) { return other.text == finding.text; });
      if (!repeats && report.findings.size() < kMaxFindings) report.findings.push_back(std::move(finding));
    }
  }
  size_t later_hangs = 0;
  size_t slow = 0;
  for (size_t i = 0; i < timeline.jobs.size(); ++i) {
    const Job& job = timeline.jobs[i];
    later_hangs += is_hung(timeline, job) && static_cast<JobId>(i) != facts.hung ? 1 : 0;
    slow += job.answered && running_ns(timeline, job) >= timeline.recording.stall_ns ? 1 : 0;
  }
  if (later_hangs != 0)
    report.findings.push_back({"fallout", Severity::Note,
                               fmt::format("{} hung too, after the first", count_text(later_hangs, "submission"))});
  if (slow != 0) {
    report.findings.push_back({"slow-job", Severity::Note,
                               fmt::format("{} finished only after {} or more", count_text(slow, "submission"),
                                           duration_text(timeline.recording.stall_ns))});
  }
  const auto refused = std::ranges::find_if(timeline.calls, [](const Call& call) {
    return call.result < 0 && (call.number == XDNA_IOCTL_CREATE_HWCTX || call.number == XDNA_IOCTL_CONFIG_HWCTX);
  });
  if (refused != timeline.calls.end()) {
    report.findings.push_back({"failed-call", Severity::Note,
                               fmt::format("{} failed {}: {}", ioctl_name(refused->number),
                                           facts.when(refused->begin_ns), errno_text(-refused->result))});
  }
}

void add_gaps(const Case& facts, const DiagnoseOptions& options, Report& report) {
  const Timeline& timeline = facts.timeline;
  const Recording& recording = timeline.recording;
  if (!recording.damage.empty()) {
    report.missing.push_back(capitalised(recording.damage) + ". Everything before that was used.");
  } else if (!recording.closed && !options.live) {
    report.missing.emplace_back("The recorder did not close the capture, so its last moments may be absent.");
  }
  if (!timeline.gaps.empty()) {
    report.missing.push_back(fmt::format("The recorder lost {}, the first {}.",
                                         count_text(timeline.lost_events(), "event"),
                                         facts.when(timeline.gaps.front().from_ns)));
  }
  if (recording.lost_log_lines != 0)
    report.missing.push_back(fmt::format("The kernel log lost {}.", count_text(recording.lost_log_lines, "line")));
  size_t reasons = 0;
  for (const auto& [reason, count] : facts.streams.skipped) {
    if (++reasons <= kMaxLogLines)
      report.missing.push_back(fmt::format("{} not analysed: {}.", count_text(count, "run"), reason));
  }
  report.source = {recording.virtual_npu, recording.derived,     recording.closed && recording.damage.empty(),
                   recording.kernel,      timeline.jobs.size(),  timeline.commands.size(),
                   facts.streams.checked, timeline.lost_events()};
}

void add_log(const Case& facts, Report& report) {
  size_t shown = 0;
  for (const LogLine& line : facts.timeline.log) {
    // The health dump's fields are indented, and are given in words elsewhere.
    if (line.time_ns < report.onset_ns || line.text.find("x09") != std::string::npos || ++shown > kMaxLogLines)
      continue;
    report.evidence.push_back(fmt::format("Kernel log {}: {}", facts.when(line.time_ns), line.text));
  }
}

}  // namespace

Report diagnose(const Timeline& timeline, const DiagnoseOptions& options) {
  Case facts = open_case(timeline, options.live ? std::optional(kLiveJobs) : std::nullopt);
  std::optional<Report::Baseline> baseline;
  if (options.baseline != nullptr) baseline = compare_with_baseline(timeline, *options.baseline, facts.streams);
  std::optional<Report> firmware = find_firmware_hang(facts);
  std::vector<Report> reports;
  if (auto device = explain_device(facts, firmware)) reports.push_back(std::move(*device));
  for (auto& other : {firmware, find_unsignalled_fence(facts), find_failed_command(facts)}) {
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
  add_gaps(facts, options, report);
  report.baseline = std::move(baseline);
  report.hang_observed &= !timeline.recording.derived;
  return report;
}

}  // namespace xdna
