#include "doctor/checks.h"

#include <fmt/format.h>

#include "base/text.h"
#include "logs/fixes.h"
#include "logs/reading.h"

namespace xdna {
namespace {

using enum Check::State;

/// XRT locks a heap of this size before anything else.
constexpr uint64_t kHeapBytes = 64 * kMiB;

bool is_xdna1(const Survey& survey) { return survey.model.starts_with("1502"); }
bool is_legacy(const Survey& survey) { return survey.timeout_parameter == "timeout_in_sec"; }

/// The first two numbers of a version.
std::pair<uint64_t, uint64_t> version_of(std::string_view text) {
  return {logged_number(text, "").value_or(0), logged_number(text, ".").value_or(0)};
}

/// Why the driver did not start, from its latest attempt.
std::optional<Report> start_failure(const Survey& survey) {
  if (!survey.driver_loaded || survey.driver_bound || !survey.log) return std::nullopt;
  const std::string& log = *survey.log;
  const size_t last = log.rfind("probe with driver");
  const size_t before =
      last != std::string::npos && last != 0 ? log.rfind("probe with driver", last - 1) : std::string::npos;
  const size_t loaded = log.rfind("Load firmware");
  const auto from = [](size_t at) { return at == std::string::npos ? 0 : at; };
  const auto report =
      logs::diagnose_log(std::string_view(log).substr(log.find('\n', std::max(from(before), from(loaded)))));
  return report && !report->findings.empty() && report->verdict != Verdict::NoHang ? std::optional(*report)
                                                                                   : std::nullopt;
}

bool failed_for(const std::optional<Report>& failure, std::string_view kind) {
  return failure && failure->findings.front().kind == kind;
}

Check check_iommu(const Survey& survey) {
  if (survey.driver_version)
    return {"iommu", Ok,
            survey.has_iommu ? "on, and the driver accepted this process" : "off, and this driver works without it"};
  if (!survey.has_iommu) {
    return {"iommu", Problem,
            "the NPU has no IOMMU" +
                (survey.iommu_off.empty() ? "" : ", since the kernel was booted with " + survey.iommu_off),
            logs::kIommuFix};
  }
  const bool refused =
      survey.open_error != 0 && survey.open_error != EACCES && survey.log &&
      (survey.log->find("SVA bind") != std::string::npos || survey.log->find("PASID unavailable") != std::string::npos);
  if (refused)
    return {"iommu", Problem, "the IOMMU is on, but cannot share a process's memory with the NPU (SVA)",
            "Update the BIOS, and boot a kernel with CONFIG_IOMMU_SVA and no iommu= option."};
  return {"iommu", Ok, "on; SVA was not tried, as the device did not open"};
}

Check check_firmware(const Survey& survey, const std::optional<Report>& failure) {
  if (failure && (failed_for(failure, "firmware-protocol") || failed_for(failure, "firmware-missing")))
    return {"firmware", Problem, failure->summary, failure->next_step};
  const std::string files = survey.firmware_files.empty() ? "no file in /lib/firmware/amdnpu/" + survey.model
                                                          : list_text(survey.firmware_files);
  if (!survey.driver_bound) {
    if (!survey.firmware_files.empty()) return {"firmware", Unknown, "not running; " + files};
    return {"firmware", Problem, "there is " + files, logs::kFirmwareFix};
  }
  const std::string text =
      fmt::format("{}, in a protocol that the driver accepts; {}",
                  survey.firmware_version.empty() ? "version not given" : survey.firmware_version, files);
  if (!survey.firmware_version.empty() && version_of(survey.firmware_version) < std::pair<uint64_t, uint64_t>(1, 1))
    return {"firmware", Warning, text, "FastFlowLM needs firmware 1.1 or later, with Linux 7.0 or AMD's DKMS driver."};
  return {"firmware", Ok, text};
}

Check check_driver(const Survey& survey, const std::optional<Report>& failure) {
  if (!survey.driver_loaded) {
    return {"driver", Problem, "amdxdna is not loaded",
            version_of(survey.kernel) < std::pair<uint64_t, uint64_t>(6, 14)
                ? "Use Linux 7.0 or later, or install AMD's DKMS driver."
                : "Run `sudo modprobe amdxdna`. If there is no such module, use a kernel that has it, or AMD's DKMS "
                  "driver."};
  }
  if (!survey.driver_bound) {
    if (failure) return {"driver", Problem, "amdxdna could not start the NPU: " + failure->summary, failure->next_step};
    return {"driver", Problem, "amdxdna is loaded, but drives no NPU",
            survey.log ? "Reload it: `sudo modprobe -r amdxdna && sudo modprobe amdxdna`."
                       : "Run `sudo xdna-trace doctor`, which can read the reason in the kernel's log."};
  }
  std::string text =
      !survey.out_of_tree ? "the kernel's own" : (is_legacy(survey) ? "AMD's legacy DKMS driver" : "a DKMS build");
  if (!survey.driver_version) return {"driver", Ok, text};
  const auto [major, minor] = *survey.driver_version;
  text += fmt::format(", version {}.{}; {}, {}", major, minor,
                      !is_xdna1(survey) && (major > 0 || minor >= 8) ? "health reports" : "no health reports",
                      !is_xdna1(survey) && survey.out_of_tree && major == 0 && minor >= 11
                          ? "coredumps"
                          : "no coredumps that we can read");
  if (major == 0 && minor < 6)
    return {"driver", Warning, text, "FastFlowLM needs version 0.6 or later: use Linux 7.0, or AMD's DKMS driver."};
  return {"driver", Ok, text};
}

Check check_timeout(const Survey& survey) {
  if (!survey.timeout_ms && !survey.timeout_parameter.empty())
    return {"timeout", Unknown,
            fmt::format("set by the module parameter {}, which `sudo xdna-trace doctor` can read",
                        survey.timeout_parameter)};
  if (!survey.timeout_ms) return {"timeout", Ok, "60 s, fixed; a hung job is silent for that long"};
  if (survey.timeout_ms != 0)
    return {"timeout", Ok,
            fmt::format("{} ms, set by the module parameter {}", *survey.timeout_ms, survey.timeout_parameter)};
  return {"timeout", Warning, "off, so a hung job is never reset",
          fmt::format("Remove {}=0 from /etc/modprobe.d and the kernel's command line.", survey.timeout_parameter)};
}

Check check_node(const Survey& survey) {
  if (survey.open_error == 0) return {"permission", Ok, survey.node + " opens"};
  if (survey.open_error == ETIME)
    return {"permission", Problem, "the driver did not answer, so the NPU has hung",
            "Run `sudo dmesg | xdna-trace diagnose --log -`, and then reboot."};
  const std::string text = fmt::format("{} does not open: {}", survey.node, errno_text(survey.open_error));
  if (survey.open_error == ENOENT || survey.open_error == EPERM)
    return {"permission", Problem, text, fmt::format("In a container, pass it in: `--device {}`.", survey.node)};
  if (survey.open_error != EACCES)
    return {"permission", Problem, text, "`sudo dmesg | xdna-trace diagnose --log -` reads the driver's reason."};
  if (survey.joined_since_login)
    return {"permission", Problem, text,
            fmt::format("You have joined the group {} since you logged in: log in again.", survey.node_group)};
  if (!survey.node_group.empty() && survey.node_group != "root")
    return {"permission", Problem, text,
            fmt::format("Run `sudo usermod -aG {} $USER`, and log in again.", survey.node_group)};
  return {
      "permission", Problem, text,
      R"(Put `SUBSYSTEM=="accel", GROUP="render", MODE="0660"` in /etc/udev/rules.d/70-npu.rules, join the group render, and reboot.)"};
}

Check check_contexts(const Survey& survey) {
  if (!survey.contexts) return {"contexts", Unknown, "the driver did not list them"};
  const size_t most = is_xdna1(survey) ? 6 : (is_legacy(survey) ? 32 : 16);
  const std::string text = fmt::format("{} of {} in use", *survey.contexts, most);
  return *survey.contexts < most ? Check{"contexts", Ok, text}
                                 : Check{"contexts", Problem, text,
                                         "Close a program that uses the NPU; `sudo fuser -v /dev/accel/*` lists them."};
}

Check check_memlock(const Survey& survey) {
  if (!survey.memlock_bytes) return {"memlock", Ok, "unlimited"};
  const bool too_low = *survey.memlock_bytes <= kHeapBytes;
  return {"memlock", too_low ? Problem : Warning,
          fmt::format("the limit on locked memory is {} MiB, {}", *survey.memlock_bytes / kMiB,
                      too_low ? "too low for XRT's 64 MiB heap" : "and the whole model must fit in it"),
          logs::kMemlockFix};
}

Check check_xrt(const Survey& survey) {
  const char* fix =
      "Install XRT 2.21 or later with its NPU plugin (libxrt-npu2 on Debian and Ubuntu). Portable FastFlowLM brings "
      "its own.";
  if (survey.xrt.empty()) return {"xrt", Warning, "not found", fix};
  if (survey.xrt_plugin.empty()) return {"xrt", Warning, survey.xrt + ", without its NPU plugin", fix};
  if (version_of(survey.xrt) != version_of(survey.xrt_plugin))
    return {"xrt", Warning, fmt::format("{}, with an NPU plugin of {}", survey.xrt, survey.xrt_plugin), fix};
  if (!survey.runner)
    return {"xrt", Warning, survey.xrt + ", but our runner is not installed, so `replay` works only with --offline",
            "Install xdna-trace-runner, or build again with libxrt-dev."};
  return {"xrt", Ok, survey.xrt};
}

Check check_recording(const Survey& survey) {
  const std::string kernel = fmt::format(
      "lockdown {}; {}", survey.lockdown.empty() ? "none" : survey.lockdown,
      !survey.kernel_btf
          ? "no BTF"
          : (survey.driver_btf ? "BTF for the kernel and the driver" : "BTF for the kernel, which is enough"));
  const std::string reduced = "only `record --unprivileged`, which shows less (" + kernel + ")";
  if (survey.lockdown == "confidentiality") return {"recording", Warning, reduced, "Boot with lockdown=integrity."};
  if (!survey.kernel_btf) return {"recording", Warning, reduced, "Use a kernel built with CONFIG_DEBUG_INFO_BTF=y."};
  if (!survey.root && !survey.sudo) return {"recording", Warning, reduced, "Install sudo, or record as root."};
  return {"recording", Ok,
          fmt::format("eBPF{} ({})", survey.root ? "" : " if sudo lets you, and else --unprivileged", kernel)};
}

}  // namespace

std::string name_of(Check::State state) {
  return std::array{"ok", "unknown", "warning", "problem"}[static_cast<size_t>(state)];
}

std::vector<Check> check_machine(const Survey& survey) {
  std::vector<Check> checks{{"kernel", Ok, "Linux " + survey.kernel}};
  if (survey.address.empty() && !survey.driver_bound) {
    checks.push_back({"device", Problem, "this machine has no AMD NPU on its PCI bus",
                      "If the processor is a Ryzen AI, turn on the NPU (or IPU) in the BIOS. Without one, `diagnose`, "
                      "`check`, `inspect`, `export`, "
                      "`bundle` and `replay --offline` still work."});
  } else {
    const std::optional<Report> failure = start_failure(survey);
    checks.push_back({"device", Ok,
                      fmt::format("{} at {}{}", survey.model, survey.address,
                                  survey.virtual_npu ? "; the lab's virtual NPU, not hardware" : "")});
    // In the order in which each needs the one before.
    checks.insert(checks.end(), {check_iommu(survey), check_firmware(survey, failure), check_driver(survey, failure)});
    if (survey.driver_bound)
      checks.insert(checks.end(), {check_timeout(survey), check_node(survey), check_contexts(survey)});
  }
  checks.insert(checks.end(), {check_memlock(survey), check_xrt(survey), check_recording(survey)});
  return checks;
}

Report report_on(const std::vector<Check>& checks) {
  Report report;
  report.summary = "nothing was found that keeps the NPU from being used";
  report.next_step = "Record the program that hangs: `xdna-trace record -- YOUR COMMAND`.";
  for (const Check& check : checks) {
    const bool first = check.state == Problem && report.verdict == Verdict::NoHang;
    if (first) {
      report.verdict = Verdict::SetupError;
      report.confidence = Confidence::Proven;
      report.summary = check.text;
      report.next_step = check.fix;
    }
    if (check.state >= Warning) {
      const Severity severity = check.state == Warning ? Severity::Hazard : Severity::Defect;
      report.findings.insert(first ? report.findings.begin() : report.findings.end(),
                             {check.name, first ? Severity::Cause : severity, check.text});
    } else {
      (check.state == Ok ? report.evidence : report.missing)
          .push_back(fmt::format("{}: {}.", capitalised(check.name), check.text));
    }
  }
  return report;
}

}  // namespace xdna
