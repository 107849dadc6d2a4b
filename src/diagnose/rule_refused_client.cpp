// A program that could not begin to use the NPU.
#include "diagnose/case.h"
#include "formats/ioctl.h"

namespace xdna {

std::optional<Report> find_refused_client(const Case& facts) {
  const Timeline& timeline = facts.timeline;
  const auto call = std::find_if(timeline.calls.rbegin(), timeline.calls.rend(), [](const Call& next) {
    return next.result < 0 && next.result != -EINTR &&
           (next.number == XDNA_CALL_OPEN || next.number == XDNA_IOCTL_CREATE_HWCTX ||
            next.number == XDNA_IOCTL_CONFIG_HWCTX);
  });
  // A program that went on to submit had found another way.
  if (call == timeline.calls.rend() || std::ranges::any_of(timeline.jobs, [&](const Job& job) {
        return job.submitted_ns > call->begin_ns && timeline.client_of(job).pid == call->pid;
      })) {
    return std::nullopt;
  }
  Report report{Verdict::Undetermined};
  report.onset_ns = call->begin_ns;
  report.process = facts.process_of(call->client);
  report.summary = fmt::format("pid {} could not use the NPU: {} failed: {}", call->pid, ioctl_name(call->number),
                               errno_text(-call->result));
  report.findings.push_back({"failed-call", Severity::Cause, report.summary});
  report.evidence.push_back(
      fmt::format("The call was made {}, and the process submitted nothing after it.", facts.when(call->begin_ns)));
  if (call->result == -EACCES && call->number == XDNA_CALL_OPEN) {
    report.verdict = Verdict::SetupError;
    report.confidence = Confidence::Proven;
    report.next_step =
        "Join the group that owns /dev/accel/accel0 (`sudo usermod -aG render $USER`), and log in again.";
    return report;
  }
  report.candidates = {Verdict::SetupError, Verdict::FirmwareHang, Verdict::PowerTransition};
  report.next_step =
      "Close other programs that use the NPU, which has at most 16 contexts. `sudo dmesg | grep amdxdna` "
      "gives the driver's reason.";
  return report;
}

}  // namespace xdna
