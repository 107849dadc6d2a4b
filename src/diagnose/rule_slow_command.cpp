#include "base/text.h"
#include "diagnose/case.h"
#include "formats/array_status.h"
#include "formats/mailbox.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

/// Movement counts only if it was seen this near to the job's end. An earlier one may have led up to a hang.
constexpr uint64_t kRecentNs = 4 * kSecond;

struct Sample {
  uint64_t time_ns;
  std::string position;
};

std::vector<Sample> firmware_positions(const Case& facts, const Job& job) {
  std::vector<Sample> samples;
  for (const Health& health : facts.timeline.health) {
    const bool ours = health.context ? health.context == job.context && health.time_ns < facts.until_ns(job)
                                     : &health == facts.health();
    if (ours && health.time_ns > facts.timeline.started_ns(job))
      samples.push_back(
          {health.time_ns, health.op_index != mailbox::kNoOpIndex ? fmt::format("op {}", health.op_index) : ""});
  }
  return samples;
}

/// The shims' DMA states. Cores and rings can turn for ever in a design that is stuck.
std::vector<Sample> array_positions(const Case& facts, const Job& job) {
  const Timeline& timeline = facts.timeline;
  std::vector<Sample> samples;
  for (const Query& query : timeline.queries) {
    if (query.array_status.empty() || query.begin_ns < timeline.started_ns(job) || query.end_ns > facts.until_ns(job))
      continue;
    // The firmware's dump shows whichever context ran last.
    const auto other_job = [&](const Message& message) {
      return mailbox::executes(message.opcode) && message.channel != job.channel && message.sent_ns < query.end_ns &&
             std::max(message.sent_ns, message.answered_ns) > elapsed(kSecond / 2, query.begin_ns);
    };
    const bool sees_all = !timeline.recording.unprivileged && timeline.recording.scope != Scope::User;
    if (query.array_context ? query.array_context != job.context
                            : !sees_all || std::ranges::any_of(timeline.messages, other_job)) {
      samples.clear();
      continue;
    }
    Sample& sample = samples.emplace_back(Sample{query.end_ns, {}});
    for (size_t column = 0; column < query.array_status.size(); column += kStatusColumnBytes)
      sample.position += slice(query.array_status, column + status_layout(0).start, 16);
  }
  return samples;
}

/// The last two samples in a row that differ, if they are recent. Samples of a moving job can happen to be alike.
std::optional<std::pair<Sample, Sample>> movement(const std::vector<Sample>& samples, const Case& facts,
                                                  const Job& job) {
  const auto last = std::adjacent_find(samples.rbegin(), samples.rend(),
                                       [](const Sample& a, const Sample& b) { return a.position != b.position; });
  if (last == samples.rend()) return std::nullopt;
  const Sample& before = *std::next(last);
  const bool still_since = elapsed(last->time_ns, samples.back().time_ns) > running_ns(facts.timeline, job) / 5;
  if (before.position.empty() || last->position.empty() || still_since ||
      elapsed(before.time_ns, facts.until_ns(job)) > kRecentNs)
    return std::nullopt;
  return std::pair(before, *last);
}

std::string advice(const Recording& recording) {
  if (recording.timeout_parameter.empty()) {
    return "This driver ends a job after 60 s, and has no parameter for it. Split the work, or use Linux 7.2 or later "
           "and raise the module parameter tdr_timeout_ms.";
  }
  if (!recording.timeout_ms)
    return "Split the work, or raise the module parameter " + recording.timeout_parameter + ".";
  if (recording.timeout_ms == 0) return "The driver's timeout is off, so wait for it.";
  return fmt::format(
      "The module parameter {0} allows a job {1}. Split the work, or raise it: `sudo modprobe -r amdxdna && sudo "
      "modprobe "
      "amdxdna {0}={2}`.",
      recording.timeout_parameter, duration_text(recording.timeout_ms.value_or(0) * kMillisecond),
      uint64_t{recording.timeout_ms.value_or(0)} * 10 / (recording.timeout_parameter.ends_with("_ms") ? 1 : 1000));
}

}  // namespace

std::optional<Report> find_slow_command(const Case& facts) {
  if (!facts.hung) return std::nullopt;
  const Timeline& timeline = facts.timeline;
  const Job& job = timeline[*facts.hung];
  const auto ops = movement(firmware_positions(facts, job), facts, job);
  const auto moved = ops ? ops : movement(array_positions(facts, job), facts, job);
  if (!moved) return std::nullopt;

  Report report{Verdict::SlowCommand, Confidence::Likely};
  report.onset_ns = timeline.started_ns(job);
  report.summary = fmt::format("submission {} was still making progress {} {}", number_of(*facts.hung),
                               job.timed_out ? "when the driver's timeout ended it, after" : "after",
                               duration_text(running_ns(timeline, job)));
  report.findings.push_back({"slow-job", Severity::Cause, report.summary, place_of(timeline, *facts.hung)});
  describe_hang(facts, report);
  const auto& [before, after] = *moved;
  report.evidence.push_back(ops ? fmt::format("The firmware was at {} {}, and at {} {}.", before.position,
                                              facts.when(before.time_ns), after.position, facts.when(after.time_ns))
                                : fmt::format("The shim tiles' DMA channels were in one state {}, and in another {}.",
                                              facts.when(before.time_ns), facts.when(after.time_ns)));
  report.missing.emplace_back("Whether it would have finished.");
  report.next_step = advice(timeline.recording);
  return report;
}

}  // namespace xdna
