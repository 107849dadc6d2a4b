#include "diagnose/circumstances.h"

#include <cstring>

#include "base/text.h"
#include "formats/ioctl.h"
#include "formats/mailbox.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

constexpr size_t kMaxFindings = 20, kMaxLogLines = 3;

void add_device_findings(const Case& facts, Report& report) {
  const Timeline& timeline = facts.timeline;
  const auto note = [&](const char* kind, std::string text) {
    if (report.findings.size() < kMaxFindings) report.findings.push_back({kind, Severity::Note, std::move(text)});
  };
  const auto has = [&](std::string_view kind) {
    return std::ranges::find(report.findings, kind, &Finding::kind) != report.findings.end();
  };
  if (!timeline.faults.empty() && !has("iommu-fault")) {
    note("iommu-fault",
         fmt::format("the IOMMU refused an access by the NPU to {:#x} {}, which may be another process's",
                     timeline.faults.front().address, facts.when(timeline.faults.front().time_ns)));
  }
  const auto error = std::ranges::find_if(timeline.messages, [](const Message& message) {
    return message.opcode == mailbox::kAsyncEvent && message.answered_ns != 0;
  });
  if (error != timeline.messages.end())
    note("array-error", fmt::format("the firmware reported an error in the array {}, for any context",
                                    facts.when(error->answered_ns)));
  const auto refused = std::ranges::find_if(timeline.calls, [](const Call& call) {
    return call.result < 0 && (call.number == XDNA_IOCTL_CREATE_HWCTX || call.number == XDNA_IOCTL_CONFIG_HWCTX);
  });
  if (refused != timeline.calls.end() && !has("failed-call")) {
    note("failed-call", fmt::format("{} failed {}: {}", ioctl_name(refused->number), facts.when(refused->begin_ns),
                                    errno_text(-refused->result)));
  }
  for (const Client& client : timeline.clients) {
    if (client.crashed_ns == 0) continue;
    const char* signal = sigabbrev_np(static_cast<int>(client.crash_signal));
    note("client-crash", fmt::format("{} (pid {}) died of SIG{} {}", client.name, client.pid,
                                     signal != nullptr ? signal : "?", facts.when(client.crashed_ns)));
    if (report.verdict == Verdict::NoHang && !report.process) {
      report.summary += "; " + report.findings.back().text;
      report.process = Report::Process{client.pid, client.inner_pid, client.name};
      report.next_step = "The crash did not follow any trouble on the NPU. Its core dump (`coredumpctl`) may say more.";
    }
  }
}

void add_blind_spots(const Case& facts, Report& report) {
  const Timeline& timeline = facts.timeline;
  const Recording& recording = timeline.recording;
  if (recording.unprivileged) {
    report.missing.emplace_back(
        "Recorded without root: the mailbox, interrupts, IOMMU faults, power changes, kernel stacks and other "
        "processes "
        "were not seen, nor any program that is static, set-uid or in a container of its own.");
  }
  if (recording.scope == Scope::User)
    report.missing.emplace_back("Other users' jobs and the kernel log were left out; root's snapshot has them.");
  if (recording.trimmed_ns != 0) {
    report.missing.push_back(fmt::format("Jobs that had ended before the flight recorder's window, which opens {}.",
                                         facts.when(recording.trimmed_ns)));
  }
  const auto found = std::ranges::find_if(timeline.clients, [&](const Client& client) {
    return client.found && (!report.process || report.process->pid == client.pid);
  });
  if (found != timeline.clients.end()) {
    report.missing.push_back(fmt::format(
        "Pid {} was using the NPU before the recording began. The designs, buffers and streams of the contexts that it "
        "had then cannot be recovered.",
        found->pid));
  }
  if (recording.driver_removed_ns != 0) {
    report.missing.push_back(fmt::format(
        "The driver let go of the NPU {}. Every context ended then, and the driver's events after it may be absent.",
        facts.when(recording.driver_removed_ns)));
  }
}

std::string role_of(const Case& facts, const Stack& stack, const Report& report) {
  if (!stack.client) return "driver";
  const Timeline& timeline = facts.timeline;
  const bool submitted =
      report.submission && timeline.jobs[report.hung_submission.value_or(*report.submission) - 1].tid == stack.tid;
  const bool waits = std::ranges::any_of(timeline.calls, [&](const Call& call) {
    return call.tid == stack.tid && call.begin_ns < stack.time_ns && (call.end_ns == 0 || call.end_ns >= stack.time_ns);
  });
  return submitted && waits ? "submitter and waiter" : (waits ? "waiter" : "submitter");
}

}  // namespace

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
  add_device_findings(facts, report);
}

void add_gaps(const Case& facts, bool live, Report& report) {
  const Timeline& timeline = facts.timeline;
  const Recording& recording = timeline.recording;
  if (!recording.damage.empty()) {
    report.missing.push_back(capitalised(recording.damage) + ". Everything before that was used.");
  } else if (!recording.closed && !live) {
    report.missing.emplace_back("The recorder did not close the capture, so its last moments may be absent.");
  }
  if (!timeline.gaps.empty()) {
    report.missing.push_back(fmt::format("The recorder lost {}, the first {}.",
                                         count_text(timeline.lost_events(), "event"),
                                         facts.when(timeline.gaps.front().from_ns)));
  }
  if (recording.lost_log_lines != 0)
    report.missing.push_back(fmt::format("The kernel log lost {}.", count_text(recording.lost_log_lines, "line")));
  add_blind_spots(facts, report);
  size_t reasons = 0;
  for (const auto& [reason, count] : facts.streams.skipped) {
    if (++reasons <= kMaxLogLines)
      report.missing.push_back(fmt::format("{} not analysed: {}.", count_text(count, "run"), reason));
  }
  report.source = {recording.virtual_npu,
                   recording.derived,
                   recording.closed && recording.damage.empty(),
                   recording.unprivileged,
                   recording.scope != Scope::Command,
                   recording.kernel,
                   timeline.jobs.size(),
                   timeline.commands.size(),
                   facts.streams.checked,
                   timeline.lost_events()};
}

void add_log(const Case& facts, Report& report) {
  size_t shown = 0;
  for (const LogLine& line : facts.timeline.log) {
    // The health dump's fields are indented, and are given in words elsewhere.
    if (line.time_ns < report.onset_ns || line.text.find("x09") != std::string::npos || ++shown > kMaxLogLines)
      continue;
    const auto status = logged_number(line.text, "failed, status ");
    report.evidence.push_back(fmt::format("Kernel log {}: {}{}", facts.when(line.time_ns), line.text,
                                          status ? ", which is " + mailbox::describe_status(low_word(*status)) : ""));
  }
}

void add_process(const Case& facts, Report& report) {
  const Timeline& timeline = facts.timeline;
  if (report.submission && !report.process)
    report.process = facts.process_of(timeline[timeline.jobs[*report.submission - 1].context].client);
  for (const Stack& stack : timeline.stacks) {
    const bool ours = !stack.client || (report.process && timeline[*stack.client].pid == report.process->pid);
    if (report.verdict == Verdict::NoHang || !ours || stack.time_ns < report.onset_ns ||
        std::ranges::find(report.stacks, stack.tid, &Report::Stack::tid) != report.stacks.end()) {
      continue;
    }
    report.stacks.push_back({stack.tid, role_of(facts, stack, report), stack.running, stack.kernel, stack.user});
  }
}

}  // namespace xdna
