#include "report/known_issues.h"

#include <cerrno>

#include "base/text.h"

namespace xdna {
namespace {

struct IssueRow {
  const char* what;
  const char* source;
  const char* fix;
  /// The kinds of finding that show it, each of which the report must have.
  std::array<std::string_view, 2> kinds{};
  std::optional<int> error{};
  /// From the first to before the second; empty for any.
  std::array<std::string_view, 2> kernels{}, firmwares{};
  /// Every machine with those versions has it.
  bool is_certain = false;
};

constexpr auto kIssueRows = std::to_array<IssueRow>({
    {.what = "Ubuntu's 6.17.0-22 and later, and early 6.18 kernels, refuse SVA to every device",
     .source = "Linux commit 72f98ef9a4be",
     .fix = "Update the kernel.",
     .kinds = {"no-sva"},
     .error = EOPNOTSUPP},
    {.what = "The driver of Linux 6.14 to 6.19 does not speak the protocol of firmware 1.1",
     .source = "github.com/ROCm/FastFlowLM/issues/421",
     .fix = "Use Linux 7.0 or later, or AMD's DKMS driver.",
     .kinds = {"firmware-protocol"},
     .kernels = {"6.14", "7.0"}},
    {.what = "FastFlowLM's commands are aborted by firmware 1.0",
     .source = "github.com/ROCm/FastFlowLM/issues/536",
     .fix = "Update linux-firmware, and use Linux 7.0 or later, or AMD's DKMS driver.",
     .kinds = {"aborted"},
     .firmwares = {"1.0", "1.1"},
     .is_certain = true},
    {.what = "Before March 2026 the driver could deadlock when a job came during runtime suspend",
     .source = "Linux commit 2be0d730",
     .fix = "Use Linux 7.1 or later, or keep the NPU awake.",
     .kinds = {"power-change"},
     .kernels = {"6.19", "7.1"}},
    {.what = "After a timeout the firmware can refuse every new context until the NPU is power-cycled",
     .source = "github.com/amd/xdna-driver/pull/1585",
     .fix = "Reboot. AMD's DKMS driver with that change power-cycles it by itself.",
     .kinds = {"timeout", "refused-request"}},
    {.what = "FastFlowLM hangs on a model whose shape its xclbins were not built for",
     .source = "github.com/ROCm/FastFlowLM/issues/593",
     .fix = "`xdna-trace check --model DIR` says what would work.",
     .kinds = {"shape"}},
    {.what = "A packet that is held up at a shared arbiter hangs a design on some machines only",
     .source = "github.com/Xilinx/mlir-air/issues/1984",
     .fix = "Route the two flows through different arbiters, as mlir-air does from its pull request 2010 on.",
     .kinds = {"shared-arbiter"}},
});

std::vector<uint64_t> numbers_of(std::string_view version) {
  std::vector<uint64_t> numbers;
  for (const std::string_view part : split(version.substr(0, version.find_first_not_of("0123456789.")), "."))
    numbers.push_back(parse_number(part).value_or(0));
  return numbers;
}

/// Nothing if the version is not known.
std::optional<bool> lies_in(std::string_view version, const std::array<std::string_view, 2>& range) {
  if (range[0].empty()) return true;
  const std::vector<uint64_t> numbers = numbers_of(version);
  if (numbers.empty()) return std::nullopt;
  return numbers >= numbers_of(range[0]) && numbers < numbers_of(range[1]);
}

}  // namespace

void add_known_issues(const Circumstances& circumstances, Report& report) {
  const auto is_found = [&](std::string_view kind) {
    return kind.empty() || std::ranges::count(report.findings, kind, &ReportedFinding::kind) != 0;
  };
  for (const IssueRow& row : kIssueRows) {
    const std::optional<bool> kernel = lies_in(circumstances.kernel, row.kernels);
    const std::optional<bool> firmware = lies_in(circumstances.firmware, row.firmwares);
    if (kernel == false || firmware == false) continue;
    const bool shows = std::ranges::all_of(row.kinds, is_found) && (!row.error || row.error == circumstances.error);
    if (shows || (circumstances.by_versions_alone && row.is_certain && kernel && firmware))
      report.known_issues.push_back({row.what, row.source, row.fix});
  }
}

}  // namespace xdna
