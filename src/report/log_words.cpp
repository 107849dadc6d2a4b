#include "report/log_words.h"

#include "base/result.h"
#include "formats/mailbox.h"
#include "report/firmware_status.h"
#include "report/setup_fixes.h"

namespace xdna {
namespace {

constexpr const char* kRecordAgain =
    "Run it again as `xdna-trace record -o run.xtrace -- YOUR COMMAND`, or for a service start the daemon. For a "
    "FastFlowLM model of your own, try `xdna-trace check --model DIR` first.";
constexpr const char* kRebootAndWatch =
    "Reboot: unloading the driver in this state can crash the kernel. To catch what comes before it "
    "next time: `sudo systemctl enable --now xdna-trace`.";
constexpr const char* kMatchVersions =
    "Install a driver and firmware that belong together: protocol 7 needs Linux 7.0 or AMD's DKMS driver. `xdna-trace "
    "doctor` shows what is installed.";
constexpr const char* kRunDoctor =
    "Run `sudo xdna-trace doctor`, and give this command the kernel's log too (`sudo dmesg`).";
constexpr const char* kWhyStuck =
    "Why the job did not finish: a stream that does not fit its design, slow work and a lost interrupt log alike.";
constexpr const char* kWhichStatus = "The firmware's status, which only a recording has.";

SignWords logged_fault_words(const hardware::LoggedFault& fault) {
  SignWords words{.meaning = "the IOMMU refused the NPU access to memory",
                  .next_step =
                      "Run it again as `xdna-trace record -o run.xtrace -- YOUR COMMAND`, which maps the address to a "
                      "buffer and an argument.",
                  .left_open = "Which buffer that address was in, and whether it had been freed."};
  if (!fault.names_npu)
    words.left_open = "Which buffer that address was in; and the line names no device, so it may not be the NPU's.";
  if (fault.address) words.meaning += fmt::format(" at {:#x}", *fault.address);
  if (fault.denied)
    words.meaning += *fault.denied ? ", which was mapped without that permission" : ", where nothing was mapped";
  return words;
}

SignWords driver_words(const hardware::DriverLine& line) {
  using enum hardware::DriverMessage;
  switch (line.message) {
    case Started: return {"the driver started"};
    case FirmwareNameTried: return {"the driver tried one of several names for its firmware, which is normal"};
    case FirmwareMissing: return {"the NPU's firmware file is missing", kFirmwareFix};
    case ProtocolRefused:
    case StartUnsupported: return {"the driver does not speak this firmware's protocol", kMatchVersions};
    case FirmwareNotAlive:
      return {"the firmware did not start, which a version mismatch causes too", kRunDoctor,
              "Whether driver and firmware match: the lines just before it would say."};
    case UnderHypervisor:
      return {"the driver refuses to run in a virtual machine", "Use the NPU from the host, or from a container."};
    case NoSva: return {"the IOMMU cannot share a process's memory with the NPU (SVA)", kIommuFix};
    case DebugBufferMissing: return {"a debug buffer was not found, which is logged as an error and is harmless"};
    case JobTimedOut: return {"the driver timed a job out", kRecordAgain, kWhyStuck};
    case NoProgress:
      return {fmt::format("no job finished within the driver's timeout ({} s unless the module parameter {} or {} "
                          "raises it)",
                          hardware::kTdrTimeout.default_ms / 1000, hardware::kLegacyTimeout.parameter,
                          hardware::kTdrTimeout.parameter),
              kRecordAgain, kWhyStuck};
    case HealthHeading:
    case HealthField:
      return {"a job timed out, and the firmware then answered the driver's health query", kRecordAgain, kWhyStuck};
    case FirmwareUnhealthy:
      return {"the driver found the firmware unhealthy, and power-cycled the NPU", kRebootAndWatch,
              "What brought the firmware down."};
    case RequestUnanswered:
      return {"a management request got no answer in 5 s, after which the driver sends no more", kRebootAndWatch,
              "Whether the firmware is dead: an answer whose interrupt was lost logs the same line."};
    case RequestRefused:
      return {"the firmware or the driver refused a request",
              "Close other programs that use the NPU; `xdna-trace doctor` counts the contexts in use. If none are, "
              "reload the driver.",
              "Whether the NPU was merely full: an ordinary model load and a degraded device are refused alike."};
    case ChannelAbandoned:
      return {"the driver could not read a response, and gave up on that channel", kMatchVersions,
              "What the response said."};
    case RecoveryFailed:
      return {"the driver could not query or remove a context, as after a timeout", kRebootAndWatch,
              "Whether the firmware is dead."};
    case ResumeFailed:
      return {"the NPU failed to wake from sleep",
              "Reload the driver or reboot. To keep the NPU awake: `echo on | sudo tee "
              "/sys/class/accel/accel0/device/power/control`.",
              "Why it did not wake."};
    case PowerControllerFailed:
      return {"the NPU's power controller did not carry out a command", kRebootAndWatch,
              "Whether that was at boot or on waking."};
    case IommuFault: return logged_fault_words(line.fault);
    case StackFrame:
      return {"the kernel printed a stack that is inside the driver, as it does at an oops or for a blocked task",
              kRebootAndWatch, "What the driver was waiting for, or tripped over."};
    case OtherError: break;
  }
  return {"the driver reported an error that we have no reading of", kRunDoctor,
          "What that error means for the program."};
}

SignWords program_words(logs::ProgramMessage message) {
  using enum logs::ProgramMessage;
  switch (message) {
    case MemlockTooLow: return {"the limit on locked memory is too low for the model", kMemlockFix};
    case LockRefused: return {"XRT could not lock a buffer in memory", kMemlockFix};
    case VersionsTooOld: return {"FastFlowLM needs a newer driver or firmware", kMatchVersions};
    case NoDevice:
      return {"the program could not open an NPU: the user is not in the render group, or the driver is not running",
              "Run `xdna-trace doctor`, which says which. To join the group: `sudo usermod -aG render $USER`, and log "
              "in again."};
    case OpenDenied: return {"the user may not open the NPU", "Run `sudo usermod -aG render $USER`, and log in again."};
    case CommandTimedOut:
      return {"XRT reported a timeout: the driver's, or the program's own deadline", kRecordAgain, kWhyStuck};
    case CommandAborted:
      return {"a command was aborted: the firmware rejected it, or a reset or suspend ended it", kRunDoctor,
              kWhichStatus};
    case CommandFailed: return {"a command ended in error", kRecordAgain, kWhichStatus};
    case CommandUnfinished:
      return {"a command's fence signalled without its having completed, as after a timeout on an older driver",
              kRecordAgain, "Whether the command timed out or was never sent."};
    case Waiting:
      return {"a thread was waiting for the NPU, as it does in every hang and in every healthy run",
              "While it waits, run `xdna-trace record --pid PID --for 10`, which shows whether its jobs still finish.",
              "Whether jobs were still finishing."};
    case CallFailed:
      return {"the driver refused a call", kRunDoctor, "The driver's reason, which is in the kernel's log."};
    case Crashed:
      return {"FastFlowLM crashed, as it can after an error from XRT", kRecordAgain,
              "Whether anything failed on the NPU first."};
    case CommandCompleted: return {"a command completed, which does not show that its output is right"};
    case KernelNamed: return {"XRT named the failed kernel; nearly every design has this name"};
    case SetupListed: return {"FastFlowLM listed the machine's set-up, which is normal"};
    case PrefillBegun: return {"FastFlowLM began a prefill, which is normal"};
    case Rebooted: break;
  }
  return {"the machine started again"};
}

}  // namespace

SignWords words_for(const logs::Sign& sign) {
  const hardware::DriverLine& values = sign.values;
  const auto* program = std::get_if<logs::ProgramMessage>(&sign.message);
  SignWords words = program != nullptr ? program_words(*program) : driver_words(values);
  if (values.opcode && values.status) {
    words.meaning =
        fmt::format("the firmware refused {}: {}", mailbox::describe(*values.opcode), status_text(*values.status));
  } else if (values.opcode) {
    words.meaning += "; the request was " + mailbox::describe(*values.opcode);
  }
  if (values.protocol) words.meaning += fmt::format(", {}.{}", values.protocol->major, values.protocol->minor);
  if (values.error) words.meaning += fmt::format(" ({})", errno_text(*values.error));
  return words;
}

}  // namespace xdna
