#include "diagnose/check.h"

#include "base/text.h"
#include "diagnose/design_checker.h"
#include "diagnose/findings.h"

namespace xdna {
namespace {

void conclude(Report& report, const CheckedRun& run, bool has_design) {
  if (run.has_defect()) {
    report.verdict = Verdict::DmaMismatch;
    report.confidence = run.outcome == Outcome::Deadlock && has_design ? Confidence::Proven : Confidence::Likely;
    report.findings.front().severity = Severity::Cause;
    report.summary = (run.phase != flm::Phase::Unknown ? name_of(run.phase) + ": " : "") + headline(run.findings);
    report.evidence.emplace_back(
        report.confidence == Confidence::Proven
            ? "The array model cannot get past that op, with ample buffering and whatever the cores do."
            : "The defect is in the files; that it makes the device hang is not proved.");
    advise_on_mismatch(report);
  } else if (run.outcome == Outcome::NotAnalysed || run.outcome == Outcome::Undecided) {
    report.verdict = Verdict::Undetermined;
    report.summary = run.stall ? describe(*run.stall).text : "not analysed: " + run.not_analysed;
    report.candidates = {Verdict::DmaMismatch, Verdict::NoHang};
    report.next_step = "Run it under `xdna-trace record` to see what the device does.";
  } else if (run.outcome == Outcome::Safe && report.missing.empty()) {
    report.confidence = Confidence::Proven;
    report.summary = "the stream runs to its end on the array model under every timing";
    report.next_step = "Nothing to do.";
  } else {
    report.summary = run.findings.empty()
                         ? "no defect found"
                         : fmt::format("no defect found, but {}", count_text(run.findings.size(), "hazard"));
    report.next_step = "If it hangs all the same, run it under `xdna-trace record`.";
  }
}

}  // namespace

Report check_stream(const Txn& stream, const std::optional<Pdi>& design, const Buffers& buffers) {
  Report report;
  DesignChecker checker = design ? DesignChecker(*design) : DesignChecker();
  const CheckedRun run = checker.check(stream, buffers);
  if (!design) {
    report.missing.emplace_back("Routes, rings and the model shape were not checked: pass --xclbin.");
  } else if (checker.has_cores()) {
    report.missing.emplace_back(
        "The design has core programs, which are taken to consume and produce whatever the stream needs.");
  }
  if (!buffers.complete) report.missing.emplace_back("Buffer bounds were not checked: pass --buffers.");

  if (const size_t bytes = uncounted_bytes(stream); bytes != 0)
    report.missing.push_back(
        fmt::format("{} bytes follow the last op that the header counts, and were not checked.", bytes));

  report.findings = run.findings;
  report.evidence.push_back(fmt::format("The stream has {}.", count_text(stream.ops.size(), "op")));
  conclude(report, run, design.has_value());
  if (report.verdict != Verdict::NoHang) return report;
  report.ruled_out.emplace_back("A wait with no token behind it.");
  if (design)
    report.ruled_out.emplace_back("A push into an unrouted port, and starvation on a path made only of DMAs.");
  if (buffers.complete) report.ruled_out.emplace_back("A descriptor outside its buffer.");
  if (run.phase != flm::Phase::Unknown)
    report.ruled_out.push_back(fmt::format("A {} stream for another model shape than its design.", name_of(run.phase)));
  return report;
}

}  // namespace xdna
