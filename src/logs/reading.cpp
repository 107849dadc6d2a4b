#include "logs/reading.h"

#include <span>

#include "base/text.h"
#include "formats/mailbox.h"
#include "hardware/driver_log.h"
#include "logs/lines.h"
#include "logs/signs.h"

namespace xdna::logs {
namespace {

constexpr size_t kMaxLogFindings = 20, kMaxQuoteBytes = 240;

struct Seen {
  const Line* line;
  Sign sign;
  size_t times = 1;

  [[nodiscard]] bool fails() const { return sign.verdict != Verdict::NoHang; }
};

/// Whether a later line shows that what kept the driver or the program from starting is gone.
bool puts_right(const Sign& later, const Sign& earlier) {
  const bool setup = earlier.verdict == Verdict::SetupError;
  if (!earlier.from_kernel) return setup && (later.kind == "progress" || later.kind == "boot");
  return later.kind == "driver-ready" && (setup || earlier.kind == "start-failed" || earlier.kind == "driver-error" ||
                                          earlier.kind == "power-controller");
}

/// The first line of each kind. The kernel's come first: a program's errors follow from them, wherever they were
/// pasted.
std::vector<Seen> first_signs(const std::vector<Line>& lines) {
  std::vector<Seen> seen;
  for (const Line& line : lines) {
    Sign sign = sign_of(line.text).value_or(Sign{});
    if (sign.kind == "health-report" && is_health_field(line.text) && !seen.empty() &&
        std::ranges::any_of(seen, [&](const Seen& other) { return other.sign.kind == sign.kind; })) {
      continue;
    }
    std::erase_if(seen, [&](const Seen& other) { return puts_right(sign, other.sign); });
    const auto earlier = std::ranges::find_if(seen, [&](const Seen& other) {
      return other.sign.kind == sign.kind && other.sign.from_kernel == sign.from_kernel &&
             (sign.kind != "refused-request" || other.sign.meaning == sign.meaning);
    });
    if (sign.kind == "boot") continue;
    if (earlier != seen.end()) {
      ++earlier->times;
    } else if (seen.size() < 10 * kMaxLogFindings) {
      seen.push_back({&line, std::move(sign)});
    }
  }
  std::ranges::stable_partition(seen, [](const Seen& next) { return next.sign.from_kernel; });
  return seen;
}

/// The first failure; or, where that leaves the cause open, a line that names one of its candidates for certain.
const Seen* deciding_sign(const std::vector<Seen>& seen) {
  // Healthy machines log the kinds of the higher ranks too.
  const auto first = std::ranges::min_element(seen, {}, [](const Seen& next) {
    const std::string& kind = next.sign.kind;
    if (!next.fails()) return 4;
    if (kind == "waiting") return 3;
    if (!next.sign.from_kernel) return 2;
    return kind == "driver-error" || kind == "refused-request" ? 1 : 0;
  });
  if (first == seen.end() || !first->fails()) return nullptr;
  const auto better = std::ranges::find_if(seen, [&](const Seen& next) {
    const Verdict verdict = next.sign.verdict;
    const bool explains =
        (verdict == Verdict::SetupError && (next.sign.from_kernel || next.sign.confidence == Confidence::Proven)) ||
        verdict == Verdict::PowerTransition;
    return explains && std::ranges::count(first->sign.candidates, verdict) != 0;
  });
  return better != seen.end() ? &*better : &*first;
}

/// Reads the health report that starts at the first of these lines.
void read_health(std::span<const Line> lines, Report& report) {
  const auto end = std::find_if(lines.begin() + 1, lines.end(),
                                [](const Line& line) { return line.text.find("state capture") != std::string::npos; });
  // The driver's label, or XRT's.
  const auto field = [&](auto... labels) -> std::optional<uint64_t> {
    for (auto line = lines.begin(); line != end; ++line) {
      for (const char* label : {labels...}) {
        if (const auto value = logged_number(line->text, label)) return value;
      }
    }
    return std::nullopt;
  };
  const auto index = field("TXN OP ID:", "txn_op_idx =");
  if ((index ? index : field("DPU PC:")) == mailbox::kNoOpIndex) {
    report.missing.emplace_back(
        "Where the stream stopped: the health report's position is all ones, the firmware's idle value.");
  } else if (index) {
    report.evidence.push_back(
        fmt::format("The health report has the stream at op {}; `xdna-trace inspect` lists a stream's ops.", *index));
  }
  if (const auto command = field("Timed out sub command ID:"))
    report.evidence.push_back(fmt::format("It names sub-command {} of the chain.", *command));
  const auto fatal = field("Fatal error type:", "fatal_error_type =");
  if (fatal.value_or(0) == 0) {
    if (!fatal)
      report.missing.emplace_back("Whether the report has a fatal error: paste its `Fatal error type` line too.");
    if (fatal && std::erase(report.candidates, Verdict::FirmwareHang) != 0)
      report.ruled_out.emplace_back(
          "firmware-hang: the firmware answered the health query, and reported no fatal error.");
    return;
  }
  report.verdict = Verdict::FirmwareHang;
  report.confidence = Confidence::Proven;
  report.candidates.clear();
  report.missing.clear();
  report.summary =
      fmt::format("a job timed out, and the firmware reported a fatal error of type {:#x}", fatal.value_or(0));
  if (const auto type = field("Fatal error exception type:", "fatal_error_exception_type ="))
    report.summary += fmt::format(", exception {:#x}", *type);
  if (const auto pc = field("Fatal error exception PC:", "fatal_error_exception_pc ="))
    report.summary += fmt::format(", at {:#x}", *pc);
  report.next_step =
      "Reload the driver or reboot, and report it to amd/xdna-driver with this log and the output of `xdna-trace "
      "doctor`.";
}

Report report_of(const Seen& cause, const std::vector<Seen>& seen, const std::vector<Line>& lines) {
  const Sign& sign = cause.sign;
  Report report;
  report.verdict = sign.verdict;
  report.confidence = sign.confidence;
  report.hang_observed = sign.hang;
  report.summary = sign.meaning;
  report.candidates = sign.candidates;
  report.next_step = sign.next_step;
  if (!sign.doubt.empty()) report.missing.push_back(sign.doubt);
  // A later timeout's report may be fallout of the first.
  const auto health = std::ranges::find(seen, "health-report", [](const Seen& next) { return next.sign.kind; });
  if (health != seen.end() && (sign.kind == "timeout" || &cause == &*health) &&
      std::count_if(cause.line, health->line,
                    [](const Line& line) { return line.text.find("TDR timeout") != std::string::npos; }) <= 1) {
    read_health({health->line, lines.data() + lines.size()}, report);
  }
  if (!sign.from_kernel && sign.verdict != Verdict::SetupError &&
      std::ranges::none_of(seen, [](const Seen& next) { return next.sign.from_kernel; }))
    report.missing.emplace_back(
        "The kernel's log (`sudo dmesg`), though up to Linux 7.0 the driver logs nothing at a timeout.");
  return report;
}

Report no_failure(bool any_sign) {
  Report report;
  report.verdict = any_sign ? Verdict::NoHang : Verdict::Undetermined;
  report.summary = any_sign ? "the log shows no failure of the NPU"
                            : "the log has no line from amdxdna, XRT or FastFlowLM that we know";
  if (!any_sign)
    report.candidates = {Verdict::NoHang, Verdict::DmaMismatch, Verdict::UnsignalledFence, Verdict::SlowCommand};
  report.missing.emplace_back(
      "Whether anything hung: up to Linux 7.0 the driver logs nothing at a timeout, and no version logs a wait that no "
      "job stands behind.");
  report.next_step =
      "Run the program as `xdna-trace record -o run.xtrace -- YOUR COMMAND`, or attach with `xdna-trace record --pid "
      "PID`.";
  return report;
}

}  // namespace

Result<Report> diagnose_log(ByteView text) {
  std::vector<Line> lines = TRY(read_lines(text, [](std::string_view line) { return sign_of(line).has_value(); }));
  bool idle = false;
  std::erase_if(lines, [&](const Line& line) {
    idle = hardware::parse_driver_line(line.text).value_or(hardware::DriverLine{}).context_is_idle.value_or(idle);
    return idle && (is_health_field(line.text) || line.text.find("state capture") != std::string::npos);
  });
  const std::vector<Seen> seen = first_signs(lines);
  const Seen* cause = deciding_sign(seen);
  Report report = cause != nullptr ? report_of(*cause, seen, lines) : no_failure(!seen.empty());
  const auto add = [&](const Seen& next, Severity severity, const char* lead) {
    if (report.findings.size() >= kMaxLogFindings) return;
    ReportedFinding& finding =
        report.findings.emplace_back(ReportedFinding{next.sign.kind, severity, lead + next.sign.meaning});
    if (next.times > 1 && severity != Severity::Cause) finding.text += fmt::format(", {} times", next.times);
    finding.line = next.line->number;
  };
  if (cause != nullptr) {
    add(*cause, Severity::Cause, "");
    report.evidence.insert(report.evidence.begin(),
                           fmt::format("The first failure is line {}{}: {}", cause->line->number,
                                       cause->times > 1 ? fmt::format(", of {} like it", cause->times) : "",
                                       printable(message_of(cause->line->text).substr(0, kMaxQuoteBytes))));
  }
  const auto fatal = std::ranges::find_if(
      lines, [](const Line& line) { return logged_number(line.text, "Fatal error type:").value_or(0) != 0; });
  if (fatal != lines.end() && report.verdict != Verdict::FirmwareHang)
    report.evidence.push_back(fmt::format("Later, at line {}, the firmware reported a fatal error.", fatal->number));
  for (const Seen& next : seen) {
    if (&next != cause && next.fails())
      add(next, Severity::Note, next.sign.kind == "health-report" ? "" : "possible fallout: ");
  }
  for (const Seen& next : seen) {
    if (!next.fails()) add(next, Severity::Note, "");
  }
  return report;
}

}  // namespace xdna::logs
