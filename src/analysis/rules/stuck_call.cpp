// An ioctl that does not return, with no stuck job to explain it.
#include "analysis/rules.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

/// From inside a process a request cannot be seen, and all that shows of one that goes unanswered is a call that lasts
/// until the driver gives up.
bool outlasted_firmware_request(const Timeline& timeline, const Call& call) {
  return timeline.recording.unprivileged && asks_firmware(call) && duration_ns(timeline, call) >= kManagementPatienceNs;
}

/// Whether the thread's stack, taken once the call had stalled, has it asleep in an ioctl of a DRM driver.
bool was_seen_asleep(const Timeline& timeline, const Call& call) {
  return std::ranges::any_of(timeline.stacks, [&](const Stack& stack) {
    return stack.tid == call.tid && elapsed(call.begin_ns, stack.time_ns) >= timeline.recording.stall_ns &&
           std::ranges::any_of(stack.kernel, [](const std::string& frame) { return frame.starts_with("drm_ioctl"); });
  });
}

const Call* first_stuck_call(const Case& facts) {
  const Timeline& timeline = facts.timeline;
  std::vector<size_t> calls = stalled_calls(timeline);
  for (const size_t i : timeline.calls.indices()) {
    const Call& call = timeline.calls[i];
    // Killing the process ends its wait, and does not make it healthy.
    const bool killed =
        call.found && call.result == -EINTR && duration_ns(timeline, call) >= timeline.recording.stall_ns;
    if (killed || outlasted_firmware_request(timeline, call)) calls.push_back(i);
  }
  std::erase_if(calls, [&](size_t index) { return !facts.concerns(timeline.calls[index].client); });
  return calls.empty() ? nullptr : &timeline.calls[std::ranges::min(calls)];
}

}  // namespace

std::optional<Diagnosis> find_stuck_call(const Case& facts) {
  const Timeline& timeline = facts.timeline;
  const Call* call = first_stuck_call(facts);
  if (call == nullptr) return std::nullopt;

  const Wait* wait = timeline.wait_of(*call);
  causes::StuckCall stuck{.call = *call, .blocked_ns = duration_ns(timeline, *call), .is_wait = wait != nullptr};
  if (wait != nullptr && wait->point_count != 0) stuck.point = timeline.wait_points[wait->first_point];
  const Client& client = timeline[call->client];
  stuck.jobs_unseen = stuck.is_wait && (client.found || timeline.lost_between(client.opened_ns, call->begin_ns));
  if (!timeline.queries.empty()) {
    const Query& latest = timeline.queries.back();
    for (const Query::Counters& counters : latest.counters) {
      if (timeline[counters.context].client == call->client) stuck.counts.push_back(facts.counts_of(latest, counters));
    }
  }

  Diagnosis diagnosis = blame(Finding(stuck), Confidence::Likely, call->begin_ns);
  // Its return may be among the events that were lost.
  diagnosis.hang_observed = timeline.calls_whole_ns < call->begin_ns || was_seen_asleep(timeline, *call);
  diagnosis.process = facts.process_of(call->client);
  if (stuck.jobs_unseen) {
    diagnosis.candidates = {Verdict::UnsignalledFence, Verdict::NoHang, Verdict::DmaMismatch, Verdict::FirmwareHang,
                            Verdict::SlowCommand};
  } else if (stuck.is_wait) {
    diagnosis.candidates = {Verdict::UnsignalledFence, Verdict::NoHang};
  } else {
    diagnosis.candidates = {Verdict::FirmwareHang, Verdict::NoHang, Verdict::PowerTransition};
  }
  return diagnosis;
}

}  // namespace xdna
