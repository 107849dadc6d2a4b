// A process that was already hung when the recording began.
#include "base/text.h"
#include "diagnose/case.h"
#include "formats/mailbox.h"

namespace xdna {
namespace {

/// Whether the firmware answered a job whose request is older than the recording.
bool finished_since(const Timeline& timeline, uint64_t time_ns) {
  return std::ranges::any_of(timeline.messages, [&](const Message& message) {
    return mailbox::executes(message.opcode) && message.sent_ns == 0 && message.answered_ns > time_ns;
  });
}

bool submitted_before(const Timeline& timeline, uint32_t pid, uint64_t time_ns) {
  return std::ranges::any_of(
      timeline.jobs, [&](const Job& job) { return job.submitted_ns < time_ns && timeline.client_of(job).pid == pid; });
}

}  // namespace

std::optional<Report> find_inherited_hang(const Case& facts) {
  const Timeline& timeline = facts.timeline;
  for (const Query& query : timeline.queries) {
    for (const auto& [id, submissions, completions] : query.counters) {
      const Context& context = timeline[id];
      const Client& client = timeline[context.client];
      if (!client.found || submissions <= completions || submitted_before(timeline, client.pid, query.end_ns) ||
          elapsed(client.opened_ns, query.begin_ns) < timeline.recording.stall_ns ||
          finished_since(timeline, query.begin_ns)) {
        continue;
      }
      Report report{Verdict::Undetermined, Confidence::Likely, true};
      report.onset_ns = client.opened_ns;
      report.process = facts.process_of(context.client);
      report.summary =
          fmt::format("job {} of context {} in pid {} has been unfinished since before the recording began",
                      completions, context.handle, client.pid);
      report.findings.push_back({"stuck-job", Severity::Cause, report.summary});
      report.evidence.push_back(
          fmt::format("Asked {}, the driver counted {} submitted and {} completed in that context.",
                      facts.when(query.begin_ns), submissions, completions));
      report.candidates = {Verdict::DmaMismatch, Verdict::FirmwareHang, Verdict::UnsignalledFence, Verdict::SlowCommand,
                           Verdict::IommuFault};
      report.next_step =
          "Start the program again under `xdna-trace record`, or with the daemon running, so that its "
          "designs and streams are recorded.";
      return report;
    }
  }
  return std::nullopt;
}

}  // namespace xdna
