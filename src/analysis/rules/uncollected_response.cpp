// A job whose fence stays unsignalled because the driver never read the firmware's answer.
#include "analysis/rules.h"
#include "hardware/driver_log.h"

namespace xdna {

std::optional<Diagnosis> find_uncollected_response(const Case& facts) {
  if (!facts.hung) return std::nullopt;
  const Timeline& timeline = facts.timeline;
  const Job& job = timeline[*facts.hung];
  const Interrupt* interrupt = facts.interrupt_for(job);
  if (interrupt == nullptr || timeline.lost_between(job.submitted_ns, facts.until_ns(job))) return std::nullopt;

  // An interrupt alone may be a late one for the job before, which the worker then finds nothing behind.
  // AMD's legacy driver can poll a channel, and then never starts that worker.
  const bool has_worker = std::ranges::any_of(
      timeline.interrupts, [&](const Interrupt& other) { return other.irq == interrupt->irq && other.served; });
  const bool starved = !interrupt->served && has_worker &&
                       elapsed(interrupt->time_ns, facts.until_ns(job)) >= timeline.recording.stall_ns / 2;
  const bool rejected = std::ranges::any_of(timeline.log, [&](const LogLine& line) {
    if (line.time_ns + kSecond <= interrupt->time_ns || line.time_ns >= interrupt->time_ns + kSecond) return false;
    const auto parsed = hardware::parse_driver_line(line.text);
    return parsed && parsed->message == hardware::DriverMessage::ChannelAbandoned && parsed->irq == interrupt->irq;
  });
  if (!starved && !rejected) return std::nullopt;

  const causes::UncollectedResponse cause{
      .submission = number_of(*facts.hung), .interrupt_ns = interrupt->time_ns, .channel_abandoned = rejected};
  Diagnosis diagnosis =
      blame(Finding(cause, place_of(timeline, *facts.hung)), Confidence::Likely, timeline.started_ns(job));
  explain_hung_job(facts, diagnosis);
  return diagnosis;
}

}  // namespace xdna
