#include "logs/signs.h"

#include <cerrno>

namespace xdna::logs {
namespace {

struct ProgramPhrase {
  std::string_view text;
  ProgramMessage message;
  /// Other programs print it too.
  bool common = false;
};

/// The first that a line holds decides. XRT is Xilinx/XRT at 963c58ee, its shim is src/shim of amd/xdna-driver at
/// 856409ca, and FastFlowLM is ROCm/FastFlowLM 0.9.43.
constexpr auto kProgramPhrases = std::to_array<ProgramPhrase>({
    // FastFlowLM's check of the machine, in src/src/main.cpp
    {.text = "Memlock limit is too low", .message = ProgramMessage::MemlockTooLow},
    {.text = "Kernel version incompatible", .message = ProgramMessage::VersionsTooOld},
    {.text = "is incompatible. Please update NPU firmware", .message = ProgramMessage::VersionsTooOld},
    {.text = "No NPU device found", .message = ProgramMessage::NoDevice},
    // XRT, as it opens a device, and xrt-smi
    {.text = "No such device with index", .message = ProgramMessage::NoDevice},
    {.text = "No devices found", .message = ProgramMessage::NoDevice, .common = true},
    // XRT's core/common/api: the states that xrt_kernel.cpp names, and hw_queue.cpp
    {.text = "ERT_CMD_STATE_TIMEOUT", .message = ProgramMessage::CommandTimedOut},
    {.text = "ERT_CMD_STATE_ABORT", .message = ProgramMessage::CommandAborted},
    {.text = "ERT_CMD_STATE_ERROR", .message = ProgramMessage::CommandFailed},
    {.text = "unexpected command state", .message = ProgramMessage::CommandUnfinished},
    // A waiting thread's frames: in Linux's drm_syncobj.c, in the shim of XRT 2.21, and as strace names the ioctl
    {.text = "drm_syncobj_array_wait", .message = ProgramMessage::Waiting},
    {.text = "wait_cmd_syncobj", .message = ProgramMessage::Waiting},
    {.text = "DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT", .message = ProgramMessage::Waiting},
    // The shim's errors
    {.text = "IOCTL failed (err=", .message = ProgramMessage::CallFailed},
    {.text = "Open /dev/accel/", .message = ProgramMessage::CallFailed},
    // xrt_kernel.cpp
    {.text = "ERT_CMD_STATE_COMPLETED", .message = ProgramMessage::CommandCompleted},
    {.text = "Kernel Instance: ", .message = ProgramMessage::KernelNamed},
    // FastFlowLM, when all is well
    {.text = "NPU FW Version:", .message = ProgramMessage::SetupListed},
    {.text = "Memlock Limit:", .message = ProgramMessage::SetupListed},
    {.text = "Prefill chunk ", .message = ProgramMessage::PrefillBegun},
});

bool has(std::string_view line, std::string_view part) { return line.find(part) != std::string_view::npos; }

std::optional<ProgramMessage> program_message(std::string_view line, std::optional<int> error) {
  if (has(line, "amdxdna version ") && has(line, " is incompatible")) return ProgramMessage::VersionsTooOld;
  // journalctl puts this between two boots.
  if (has(line, "-- Boot ")) return ProgramMessage::Rebooted;
  if (has(line, "mmap(addr=") && error == EAGAIN) return ProgramMessage::LockRefused;
  if (has(line, "Open /dev/accel/") && error == EACCES) return ProgramMessage::OpenDenied;
  // As the kernel, a shell and systemd put it.
  const bool crash = has(line, "segfault at") || has(line, "Segmentation fault") || has(line, "11/SEGV");
  if (crash && has(line, "flm")) return ProgramMessage::Crashed;
  if (hardware::is_foreign_line(line)) return std::nullopt;
  for (const ProgramPhrase& phrase : kProgramPhrases) {
    if (phrase.common ? hardware::has_npu_phrase(line, phrase.text) : has(line, phrase.text)) return phrase.message;
  }
  return std::nullopt;
}

Implication harmless(LogMessage message, std::string_view kind) { return {.message = message, .kind = kind}; }

Implication proves(LogMessage message, std::string_view kind, Verdict verdict) {
  return {.message = message, .kind = kind, .verdict = verdict, .confidence = Confidence::Proven};
}

Implication suggests(LogMessage message, std::string_view kind, Verdict verdict) {
  return {.message = message, .kind = kind, .verdict = verdict};
}

Implication fits_any(LogMessage message, std::string_view kind, std::vector<Verdict> candidates) {
  return {.message = message, .kind = kind, .verdict = Verdict::Undetermined, .candidates = std::move(candidates)};
}

Implication hang(Implication row) {
  row.hang = true;
  return row;
}

std::vector<Implication> make_implications() {
  using enum Verdict;
  using Driver = DriverMessage;
  using Program = ProgramMessage;
  const std::vector stuck{DmaMismatch, SlowCommand, UnsignalledFence, IommuFault, FirmwareHang};
  return {
      harmless(Driver::Started, "driver-ready"),
      harmless(Driver::FirmwareNameTried, "firmware-name"),
      proves(Driver::FirmwareMissing, "firmware-missing", SetupError),
      proves(Driver::ProtocolRefused, "firmware-protocol", SetupError),
      suggests(Driver::StartUnsupported, "firmware-protocol", SetupError),
      fits_any(Driver::FirmwareNotAlive, "start-failed", {SetupError, FirmwareHang}),
      proves(Driver::UnderHypervisor, "hypervisor", SetupError),
      proves(Driver::NoSva, "no-sva", SetupError),
      harmless(Driver::DebugBufferMissing, "debug-buffer"),
      hang(fits_any(Driver::JobTimedOut, "timeout", stuck)),
      hang(fits_any(Driver::NoProgress, "timeout", stuck)),
      hang(fits_any(Driver::HealthHeading, "health-report", stuck)),
      hang(fits_any(Driver::HealthField, "health-report", stuck)),
      hang(suggests(Driver::FirmwareUnhealthy, "firmware-unhealthy", FirmwareHang)),
      hang(fits_any(Driver::RequestUnanswered, "unanswered-request", {FirmwareHang, UnsignalledFence})),
      fits_any(Driver::RequestRefused, "refused-request", {SetupError, FirmwareHang}),
      hang(suggests(Driver::ChannelAbandoned, "uncollected-response", UnsignalledFence)),
      fits_any(Driver::RecoveryFailed, "recovery-failed", {FirmwareHang, UnsignalledFence}),
      suggests(Driver::ResumeFailed, "power-change", PowerTransition),
      fits_any(Driver::PowerControllerFailed, "power-controller", {PowerTransition, SetupError}),
      suggests(Driver::IommuFault, "iommu-fault", IommuFault),
      fits_any(Driver::StackFrame, "driver-stack", {FirmwareHang, UnsignalledFence, PowerTransition}),
      fits_any(Driver::OtherError, "driver-error", {SetupError, FirmwareHang, CommandFailed, NoHang}),

      proves(Program::MemlockTooLow, "memlock", SetupError),
      suggests(Program::LockRefused, "memlock", SetupError),
      proves(Program::VersionsTooOld, "versions", SetupError),
      suggests(Program::NoDevice, "no-device", SetupError),
      proves(Program::OpenDenied, "permission", SetupError),
      hang(fits_any(Program::CommandTimedOut, "timeout", stuck)),
      fits_any(Program::CommandAborted, "aborted", {SetupError, CommandFailed, PowerTransition}),
      suggests(Program::CommandFailed, "failed-command", CommandFailed),
      hang(fits_any(Program::CommandUnfinished, "unfinished-command",
                    {DmaMismatch, SlowCommand, FirmwareHang, CommandFailed})),
      fits_any(Program::Waiting, "waiting", {NoHang, SlowCommand, DmaMismatch, FirmwareHang, UnsignalledFence}),
      fits_any(Program::CallFailed, "failed-call",
               {DmaMismatch, FirmwareHang, PowerTransition, SetupError, CommandFailed}),
      fits_any(Program::Crashed, "crash", {SetupError, CommandFailed, DmaMismatch, NoHang}),
      harmless(Program::CommandCompleted, "completed"),
      harmless(Program::KernelNamed, "kernel-name"),
      harmless(Program::SetupListed, "validated"),
      harmless(Program::PrefillBegun, "progress"),
      harmless(Program::Rebooted, "boot"),
  };
}

}  // namespace

const std::vector<Implication>& implications() {
  static const std::vector<Implication> kImplications = make_implications();
  return kImplications;
}

const Implication& Sign::shows() const { return *std::ranges::find(implications(), message, &Implication::message); }

std::optional<Sign> sign_of(std::string_view line) {
  const auto driver = hardware::parse_driver_line(line);
  // A program's error that names the driver looks like one of the driver's own that we do not know.
  if (!driver || driver->message == DriverMessage::OtherError) {
    const auto error = hardware::logged_errno(line);
    if (const auto message = program_message(line, error)) return Sign{*message, {.error = error}};
  }
  if (!driver) return std::nullopt;
  return Sign{driver->message, *driver};
}

}  // namespace xdna::logs
