// Firmware that reports a fatal error, or has stopped answering the driver.
#include "analysis/rules.h"
#include "hardware/drivers.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

/// Whether the request's channel got an interrupt that the driver's worker never served.
bool was_signalled(const Timeline& timeline, const Message& request) {
  return timeline.recording.has_probe(hardware::hooks::kMailboxWorker) &&
         std::ranges::any_of(timeline.interrupts, [&](const Interrupt& interrupt) {
           return is_on_channel(interrupt, request.channel) && !interrupt.served &&
                  interrupt.time_ns > request.sent_ns && interrupt.time_ns < request.sent_ns + kManagementPatienceNs;
         });
}

void blame_for_hung_job(const Case& facts, Diagnosis& diagnosis) {
  if (!facts.hung) return;
  const Timeline& timeline = facts.timeline;
  diagnosis.onset_ns = std::min(diagnosis.onset_ns, timeline.started_ns(timeline[*facts.hung]));
  diagnosis.findings.front().place = place_of(timeline, *facts.hung);
  explain_hung_job(facts, diagnosis);
}

}  // namespace

// Either explains a hung job only if the firmware was not seen to get over that job first.
std::optional<Diagnosis> find_firmware_hang(const Case& facts) {
  const Timeline& timeline = facts.timeline;
  for (const Health& health : timeline.health) {
    if (health.fatal_type == 0) continue;
    Diagnosis diagnosis = blame(Finding(causes::FatalError{health}), Confidence::Proven, health.time_ns);
    diagnosis.hang_observed = true;
    if (!facts.firmware_alive() || &health == facts.health()) blame_for_hung_job(facts, diagnosis);
    return diagnosis;
  }
  for (const Message* request : unanswered_requests(timeline)) {
    // Firmware may ignore a query and still work, so only the driver's own requests count.
    if (request->is_query || was_signalled(timeline, *request)) continue;
    Diagnosis diagnosis = blame(Finding(causes::UnansweredRequest{*request}), Confidence::Likely, request->sent_ns);
    diagnosis.hang_observed = true;
    if (!facts.firmware_alive()) blame_for_hung_job(facts, diagnosis);
    return diagnosis;
  }
  return std::nullopt;
}

}  // namespace xdna
