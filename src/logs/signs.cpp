#include "logs/signs.h"

#include "base/bytes.h"
#include "base/result.h"
#include "base/text.h"
#include "formats/mailbox.h"
#include "logs/fixes.h"

namespace xdna::logs {
namespace {

using enum Verdict;

constexpr const char* kRecord =
    "Run it again as `xdna-trace record -o run.xtrace -- YOUR COMMAND`, or for a service start the daemon. For a "
    "FastFlowLM model of your own, try `xdna-trace check --model DIR` first.";
constexpr const char* kReload =
    "Reload the driver (`sudo modprobe -r amdxdna && sudo modprobe amdxdna`) or reboot. To catch what comes before it "
    "next "
    "time: `sudo systemctl enable --now xdna-trace`.";
constexpr const char* kVersions =
    "Install a driver and firmware that belong together: protocol 7 needs Linux 7.0 or AMD's DKMS driver. `xdna-trace "
    "doctor` shows what is installed.";
constexpr const char* kDoctor =
    "Run `sudo xdna-trace doctor`, and give this command the kernel's log too (`sudo dmesg`).";

Sign harmless(const char* kind, const char* meaning) { return {kind, meaning}; }

Sign setup(const char* kind, const char* meaning, const char* fix, Confidence confidence = Confidence::Proven) {
  return {kind, meaning, SetupError, confidence, {}, fix};
}

Sign open_sign(const char* kind, const char* meaning, std::vector<Verdict> candidates, const char* next_step,
               const char* doubt) {
  return {kind, meaning, Undetermined, Confidence::Likely, std::move(candidates), next_step, doubt};
}

Sign likely(const char* kind, const char* meaning, Verdict verdict, const char* next_step, const char* doubt) {
  return {kind, meaning, verdict, Confidence::Likely, {}, next_step, doubt};
}

Sign hanging(Sign sign) {
  sign.hang = true;
  return sign;
}

Sign stuck(const char* kind, const char* meaning) {
  return hanging(open_sign(
      kind, meaning, {DmaMismatch, SlowCommand, UnsignalledFence, IommuFault, FirmwareHang}, kRecord,
      "Why the job did not finish: a stream that does not fit its design, slow work and a lost interrupt log alike."));
}

Sign from_program(Sign sign) {
  sign.from_kernel = false;
  return sign;
}

Sign old_versions() {
  return from_program(setup("versions", "FastFlowLM needs a newer driver or firmware", kVersions));
}

Sign health_report() {
  return stuck("health-report", "a job timed out, and the firmware then answered the driver's health query");
}

struct Pattern {
  std::vector<std::string_view> any_of;
  Sign sign;
  /// Phrases that anything may print. They count only in a line that names the NPU, or as the start of a line.
  std::vector<std::string_view> common{};
};

std::vector<Pattern> setup_patterns() {
  return {
      {{"Incompatible firmware protocol"},
       setup("firmware-protocol", "the driver does not speak this firmware's protocol", kVersions),
       {" below minimum "}},
      // Linux 7.3 has no line of its own for it, and nothing else in the firmware's start gives this error.
      {{"start npu failed, ret -95"},
       setup("firmware-protocol", "the driver does not speak this firmware's protocol", kVersions, Confidence::Likely)},
      {{},
       setup("firmware-missing", "the NPU's firmware file is missing", kFirmwareFix),
       {"failed to request_firmware"}},
      {{},
       setup("hypervisor", "the driver refuses to run in a virtual machine",
             "Use the NPU from the host, or from a container."),
       {"Running under hypervisor"}},
      {{"SVA bind device failed", "SVA get pasid failed"},
       setup("no-sva", "the IOMMU cannot share a process's memory with the NPU (SVA)", kIommuFix),
       {"PASID unavailable", "Running without IOMMU", "Enable PASID failed", "no IOMMU group found"}},
      {{"firmware is not alive", "mgmt channel init failed"},
       open_sign("start-failed", "the firmware did not start, which a version mismatch causes too",
                 {SetupError, FirmwareHang}, kDoctor,
                 "Whether driver and firmware match: the lines just before it would say.")},
      {{"Memlock limit is too low"},
       from_program(setup("memlock", "the limit on locked memory is too low for the model", kMemlockFix))},
      {{"Kernel version incompatible", "is incompatible. Please update NPU firmware"}, old_versions()},
      {{"No NPU device found", "No such device with index"},
       from_program(
           setup("no-device",
                 "the program could not open an NPU: the user is not in the render group, or the driver is not running",
                 "Run `xdna-trace doctor`, which says which. To join the group: `sudo usermod -aG render $USER`, and "
                 "log in again.",
                 Confidence::Likely)),
       {"No devices found"}},
  };
}

std::vector<Pattern> driver_patterns() {
  return {
      {{"Initialized amdxdna"}, harmless("driver-ready", "the driver started")},
      {{"cfg_debug_bo: Get bo"},
       harmless("debug-buffer", "a debug buffer was not found, which is logged as an error and is harmless")},
      {{"failed to load amdnpu/", "Direct firmware load for amdnpu/"},
       harmless("firmware-name", "the driver tried one of several names for its firmware, which is normal")},
      {{"Firmware timeout state capture:"}, health_report()},
      {{"TDR timeout detected", "aie2_set_cmd_timeout", "Dumping ctx "},
       stuck("timeout", "the driver timed a job out"),
       {"job timedout"}},
      {{"Device isn't making progress"},
       stuck("timeout",
             "no job finished within the driver's timeout (2 s unless the module parameter timeout_in_sec or "
             "tdr_timeout_ms raises it)")},
      {{"NPU firmware unhealthy"},
       hanging(likely("firmware-unhealthy", "the driver found the firmware unhealthy, and power-cycled the NPU",
                      FirmwareHang, kReload, "What brought the firmware down."))},
      {{"Wait for completion timeout"},
       hanging(open_sign("unanswered-request",
                         "a management request got no answer in 5 s, after which the driver sends no more",
                         {FirmwareHang, UnsignalledFence}, kReload,
                         "Whether the firmware is dead: an answer whose interrupt was lost logs the same line."))},
      {{},
       hanging(likely("uncollected-response", "the driver could not read a response, and gave up on that channel",
                      UnsignalledFence, kVersions, "What the response said.")),
       {"Channel in bad state", "Unexpected ret", "Unexpected error on channel"}},
      {{"command opcode 0x", "Alloc hw resource failed"},
       open_sign("refused-request", "the firmware or the driver refused a request", {SetupError, FirmwareHang},
                 "Close other programs that use the NPU; `xdna-trace doctor` counts the contexts in use. If none are, "
                 "reload the driver.",
                 "Whether the NPU was merely full: an ordinary model load and a degraded device are refused alike."),
       {"failed, status 0x"}},
      {{"resume: Start hardware failed"},
       likely("power-change", "the NPU failed to wake from sleep", PowerTransition,
              "Reload the driver or reboot. To keep the NPU awake: `echo on | sudo tee "
              "/sys/class/accel/accel0/device/power/control`.",
              "Why it did not wake."),
       {"Resume failed"}},
      {{},
       open_sign("power-controller", "the NPU's power controller did not carry out a command",
                 {PowerTransition, SetupError}, kReload, "Whether that was at boot or on waking."),
       {"smu cmd ", "failed to init smu"}},
      {{},
       open_sign("recovery-failed", "the driver could not query or remove a context, as after a timeout",
                 {FirmwareHang, UnsignalledFence}, kReload, "Whether the firmware is dead."),
       {"Get app health failed", "destroy context failed"}},
      {{" [amdxdna]"},
       open_sign("driver-stack",
                 "the kernel printed a stack that is inside the driver, as it does at an oops or for a blocked task",
                 {FirmwareHang, UnsignalledFence, PowerTransition}, kReload,
                 "What the driver was waiting for, or tripped over.")},
  };
}

std::vector<Pattern> program_patterns() {
  const std::vector any{DmaMismatch, FirmwareHang, PowerTransition, SetupError, CommandFailed};
  std::vector<Pattern> patterns{
      {{"ERT_CMD_STATE_TIMEOUT"},
       stuck("timeout", "XRT reported a timeout: the driver's, or the program's own deadline")},
      {{"ERT_CMD_STATE_ABORT"},
       open_sign("aborted", "a command was aborted: the firmware rejected it, or a reset or suspend ended it",
                 {SetupError, CommandFailed, PowerTransition}, kDoctor,
                 "The firmware's status, which only a recording has.")},
      {{"ERT_CMD_STATE_ERROR"},
       likely("failed-command", "a command ended in error", CommandFailed, kRecord,
              "The firmware's status, which only a recording has.")},
      {{"unexpected command state"},
       hanging(
           open_sign("unfinished-command",
                     "a command's fence signalled without its having completed, as after a timeout on an older driver",
                     {DmaMismatch, SlowCommand, FirmwareHang, CommandFailed}, kRecord,
                     "Whether the command timed out or was never sent."))},
      {{"drm_syncobj_array_wait", "wait_cmd_syncobj", "DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT"},
       open_sign(
           "waiting", "a thread was waiting for the NPU, as it does in every hang and in every healthy run",
           {NoHang, SlowCommand, DmaMismatch, FirmwareHang, UnsignalledFence},
           "While it waits, run `xdna-trace record --pid PID --for 10`, which shows whether its jobs still finish.",
           "Whether jobs were still finishing.")},
      {{"IOCTL failed (err=", "Open /dev/accel/"},
       open_sign("failed-call", "the driver refused a call", any, kDoctor,
                 "The driver's reason, which is in the kernel's log.")},
      {{"ERT_CMD_STATE_COMPLETED"},
       harmless("completed", "a command completed, which does not show that its output is right")},
      {{"Kernel Instance: "},
       harmless("kernel-name", "XRT named the failed kernel; nearly every design has this name")},
      {{"NPU FW Version:", "Memlock Limit:"},
       harmless("validated", "FastFlowLM listed the machine's set-up, which is normal")},
      {{"Prefill chunk "}, harmless("progress", "FastFlowLM began a prefill, which is normal")},
  };
  for (Pattern& pattern : patterns) pattern.sign.from_kernel = false;
  return patterns;
}

bool has(std::string_view line, std::string_view part) { return line.find(part) != std::string_view::npos; }

bool has_any(std::string_view line, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return has(line, part); });
}

/// A line of another device's driver.
bool is_foreign(std::string_view line) { return has_any(line, {" 0000:", "amdgpu"}) && !has(line, "xdna"); }

bool matches(std::string_view line, const Pattern& pattern) {
  return std::ranges::any_of(pattern.any_of, [&](std::string_view part) { return has(line, part); }) ||
         std::ranges::any_of(pattern.common, [&](std::string_view part) {
           return has(line, part) &&
                  (line.starts_with(part) || has_any(line, {"xdna", "aie2_", "NPU", "XRT", "xrt", "FLM", "flm"}));
         });
}

std::optional<int> errno_in(std::string_view line) {
  for (const char* label : {"(err=-", "(err=", "ret -", "failed, -", "failed: -", "with error -"}) {
    if (const auto number = logged_number(line, label); number && *number < 256) return static_cast<int>(*number);
  }
  return std::nullopt;
}

/// Every device's faults are logged in the same words.
std::optional<Sign> fault_sign(std::string_view line) {
  const bool ours = has(line, "amdxdna");
  if (!ours && (has(line, " 0000:") || has(line, "device="))) return std::nullopt;
  Sign sign =
      likely("iommu-fault", "the IOMMU refused the NPU access to memory", IommuFault,
             "Run it again as `xdna-trace record -o run.xtrace -- YOUR COMMAND`, which maps the address to a buffer "
             "and an argument.",
             ours ? "Which buffer that address was in, and whether it had been freed."
                  : "Which buffer that address was in; and the line names no device, so it may not be the NPU's.");
  if (const auto address = logged_number(line, "address=")) sign.meaning += fmt::format(" at {:#x}", *address);
  if (const auto flags = logged_number(line, "flags="))
    sign.meaning +=
        bit(low_word(*flags), 4) ? ", which was mapped without that permission" : ", where nothing was mapped";
  return sign;
}

/// The signs that take more than one phrase to tell.
std::optional<Sign> compound_sign(std::string_view line) {
  if (has(line, "IO_PAGE_FAULT") && has_any(line, {"address=", "flags="})) return fault_sign(line);
  if (has(line, "amdxdna version ") && has(line, " is incompatible")) return old_versions();
  if (has(line, "-- Boot ")) return harmless("boot", "the machine started again");
  if (has(line, "mmap(addr=") && errno_in(line) == EAGAIN)
    return from_program(setup("memlock", "XRT could not lock a buffer in memory", kMemlockFix, Confidence::Likely));
  if (has(line, "Open /dev/accel/") && errno_in(line) == EACCES) {
    return from_program(
        setup("permission", "the user may not open the NPU", "Run `sudo usermod -aG render $USER`, and log in again."));
  }
  if (has(line, "flm") && (has(line, "segfault at") || has(line, "Segmentation fault") || has(line, "11/SEGV"))) {
    return from_program(open_sign("crash", "FastFlowLM crashed, as it can after an error from XRT",
                                  {SetupError, CommandFailed, DmaMismatch, NoHang}, kRecord,
                                  "Whether anything failed on the NPU first."));
  }
  return std::nullopt;
}

void add_details(std::string_view line, Sign& sign) {
  if (const auto opcode = logged_number(line, "opcode "); opcode && sign.from_kernel) {
    const auto status = logged_number(line, "status ");
    sign.meaning = status ? fmt::format("the firmware refused {}: {}", mailbox::describe(low_word(*opcode)),
                                        mailbox::describe_status(low_word(*status)))
                          : fmt::format("{}; the request was {}", sign.meaning, mailbox::describe(low_word(*opcode)));
  }
  const auto major = logged_number(line, "protocol major ");
  if (const auto minor = logged_number(line, " minor "); major && minor)
    sign.meaning += fmt::format(", {}.{}", *major, *minor);
  if (const auto error = errno_in(line)) sign.meaning += fmt::format(" ({})", errno_text(*error));
}

}  // namespace

bool is_health_field(std::string_view line) {
  if (is_foreign(line)) return false;
  return has_any(line, {"DPU PC:", "TXN OP ID:", "Context PC:", "Fatal error type:", "Fatal error exception ",
                        "Fatal error app module", "Fatal error task",
                        "Timed out sub command ID:", "txn_op_idx =", "fatal_error_type =", "fatal_error_exception_"}) ||
         (has(line, "xdna") && has(line, "Context ID:")) ||
         (has(line, "aie2_set_cmd_timeout") && has_any(line, {"Context ID:", "Version:", "Report size:"}));
}

std::optional<Sign> sign_of(std::string_view line) {
  static const std::array kGroups{setup_patterns(), driver_patterns(), program_patterns()};
  if (is_health_field(line)) return health_report();
  std::optional<Sign> sign = compound_sign(line);
  if (!sign && is_foreign(line)) return std::nullopt;
  for (const auto& group : kGroups) {
    for (const Pattern& pattern : group) {
      if (!sign && matches(line, pattern)) sign = pattern.sign;
    }
  }
  if (!sign && has(line, "amdxdna") && has_any(line, {"ERROR", "failed with error", "failed, ret -"})) {
    sign =
        open_sign("driver-error", "the driver reported an error that we have no reading of",
                  {SetupError, FirmwareHang, CommandFailed, NoHang}, kDoctor, "What that error means for the program.");
  }
  if (sign) add_details(line, *sign);
  return sign;
}

}  // namespace xdna::logs
