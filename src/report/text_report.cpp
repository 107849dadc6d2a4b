#include "report/text_report.h"

#include <fmt/format.h>

#include "base/text.h"

namespace xdna {
namespace {

constexpr size_t kWidth = 100;

/// A paragraph that starts with `lead`, and whose other lines are indented as far.
std::string wrap(std::string_view lead, std::string_view text) {
  std::string out(lead);
  size_t column = lead.size();
  for (const std::string_view word : split(text, " ")) {
    if (column > lead.size()) {
      const bool fits = column + 1 + word.size() <= kWidth;
      out += fits ? " " : "\n" + std::string(lead.size(), ' ');
      column = fits ? column + 1 : lead.size();
    }
    out += word;
    column += word.size();
  }
  return out + "\n";
}

std::string section(std::string_view title, const std::vector<std::string>& items) {
  if (items.empty()) return {};
  std::string out = fmt::format("\n{}\n", title);
  for (const std::string& item : items) out += wrap("  - ", item);
  return out;
}

std::string findings_text(const Report& report) {
  std::string chain;
  std::vector<std::string> others;
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::Cause || (chain.empty() && report.summary.ends_with(finding.text))) {
      for (size_t i = 0; i < finding.chain.size(); ++i) chain += wrap(fmt::format("  {}. ", i + 1), finding.chain[i]);
    }
    if (report.summary.find(finding.text) != std::string::npos) continue;
    others.push_back(fmt::format("{}{}: {}.", capitalised(name_of(finding.severity)),
                                 finding.place ? " in " + name_of(*finding.place) : "", finding.text));
  }
  return (chain.empty() ? "" : "\nWho waits for whom\n" + chain) + section("Findings", others);
}

}  // namespace

std::string to_text(const Report& report) {
  const std::string confidence =
      report.verdict == Verdict::Undetermined ? "" : fmt::format(" ({})", name_of(report.confidence));
  std::string out = fmt::format("{}{}: {}\n", name_of(report.verdict), confidence, report.summary);
  if (report.source && report.source->virtual_npu) out += "Recorded on the lab's virtual NPU, not on hardware.\n";
  if (!report.dimensions.empty())
    out += fmt::format("\nAt fault in config.json: {}\n", fmt::join(report.dimensions, ", "));
  std::vector<std::string> candidates;
  candidates.reserve(report.candidates.size());
  for (const Verdict candidate : report.candidates) candidates.push_back(name_of(candidate));
  if (!candidates.empty()) out += fmt::format("\nIt could be {}.\n", list_text(candidates, "or"));
  return out + findings_text(report) + section("Evidence", report.evidence) + section("Ruled out", report.ruled_out) +
         section("Not known", report.missing) + "\nNext step\n" + wrap("  ", report.next_step);
}

}  // namespace xdna
