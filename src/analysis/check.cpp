#include "analysis/check.h"

#include "analysis/design_checker.h"

namespace xdna {

Diagnosis check_stream(const Txn& stream, const std::optional<Pdi>& design, const Buffers& buffers) {
  DesignChecker checker = design ? DesignChecker(*design) : DesignChecker();
  const CheckedRun run = checker.check(stream, buffers);
  const grounds::StreamCheck check{.outcome = run.outcome,
                                   .not_analysed = run.not_analysed,
                                   .phase = run.phase,
                                   .shape_explains = shape_explains(run.findings),
                                   .ops = stream.ops.size(),
                                   .uncounted_bytes = uncounted_bytes(stream),
                                   .has_design = design.has_value(),
                                   .has_cores = checker.has_cores(),
                                   .has_buffers = buffers.complete};
  const bool all_checked = check.has_design && !check.has_cores && check.has_buffers && check.uncounted_bytes == 0;

  Diagnosis diagnosis;
  if (run.has_defect()) {
    const bool proven = run.outcome == Outcome::Deadlock && check.has_design;
    diagnosis = blame(run.findings.front(), proven ? Confidence::Proven : Confidence::Likely, 0);
    diagnosis.findings.insert(diagnosis.findings.end(), run.findings.begin() + 1, run.findings.end());
    blame_model_shape(diagnosis);
  } else {
    diagnosis.findings = run.findings;
    if (run.outcome == Outcome::NotAnalysed || run.outcome == Outcome::Undecided)
      leave_open(diagnosis, {Verdict::DmaMismatch, Verdict::NoHang});
    if (run.outcome == Outcome::Safe && all_checked) diagnosis.confidence = Confidence::Proven;
  }
  diagnosis.grounds = check;
  return diagnosis;
}

}  // namespace xdna
