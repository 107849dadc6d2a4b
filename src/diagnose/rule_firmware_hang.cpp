#include "diagnose/case.h"
#include "formats/mailbox.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

/// Whether the request's channel got an interrupt that the driver's worker never served.
bool was_signalled(const Timeline& timeline, const Message& request) {
  return timeline.recording.has_probe("raw_tp/mbox_rx_worker") &&
         std::ranges::any_of(timeline.interrupts, [&](const Interrupt& interrupt) {
           return (interrupt.irq & 0xFF) == request.channel && !interrupt.served &&
                  interrupt.time_ns > request.sent_ns && interrupt.time_ns < request.sent_ns + kManagementPatienceNs;
         });
}

}  // namespace

std::optional<Report> find_firmware_hang(const Case& facts) {
  const Timeline& timeline = facts.timeline;
  const auto fatal = std::ranges::find_if(timeline.health, [](const Health& health) { return health.fatal_type != 0; });
  const auto silent = unanswered_requests(timeline);
  // Firmware may ignore a query and still work, so only the driver's own requests count.
  const auto request = std::ranges::find_if(
      silent, [&](const Message* next) { return !next->is_query && !was_signalled(timeline, *next); });
  if (fatal == timeline.health.end() && request == silent.end()) return std::nullopt;

  Report report{Verdict::FirmwareHang, Confidence::Likely, true};
  if (fatal != timeline.health.end()) {
    report.confidence = Confidence::Proven;
    report.onset_ns = fatal->time_ns;
    report.summary = fmt::format("the firmware reported a fatal error of type {:#x} (exception {:#x} at {:#x})",
                                 fatal->fatal_type, fatal->exception_type, fatal->exception_pc);
  } else {
    report.onset_ns = (*request)->sent_ns;
    report.summary =
        fmt::format("the firmware left the driver's {} request unanswered", mailbox::describe((*request)->opcode));
    report.missing.emplace_back(
        "An answer whose interrupt was lost looks the same; only the mailbox's ring pointers could tell.");
  }
  report.findings.push_back(
      {fatal != timeline.health.end() ? "fatal-error" : "unanswered-request", Severity::Cause, report.summary});
  // It explains a hung job only if the firmware was not seen to get over that job first.
  if (facts.hung && (!facts.firmware_alive() || (fatal != timeline.health.end() && &*fatal == facts.health()))) {
    report.onset_ns = std::min(report.onset_ns, timeline.started_ns(timeline[*facts.hung]));
    report.summary += fmt::format(", with submission {} unfinished", number_of(*facts.hung));
    report.findings.back().place = place_of(timeline, *facts.hung);
    describe_hang(facts, report);
  }
  report.evidence.push_back(
      fatal != timeline.health.end()
          ? fmt::format("The firmware's health report {} has a fatal error type.", facts.when(fatal->time_ns))
          : fmt::format(
                "The request was sent {}; no answer came in the 5 s that the driver waits, and no event was lost then.",
                facts.when((*request)->sent_ns)));
  report.driver_at_fault = true;
  report.next_step =
      "Close every program that uses the NPU and reload the driver (`sudo modprobe -r amdxdna && sudo modprobe "
      "amdxdna`), "
      "or reboot. Then report it to amd/xdna-driver with this report and your kernel and firmware versions.";
  return report;
}

}  // namespace xdna
