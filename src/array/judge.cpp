#include "array/judge.h"

namespace xdna {

Judge::Judge(const Pdi& design) : generous_(design, kMostBuffering) {
  if (!state().has_cores()) strict_.emplace(design, kLeastBuffering);
}

Judgement Judge::judge(const Txn& stream, const Buffers& buffers) {
  Judgement judgement{Outcome::NoHangFound, generous_.run(stream, buffers)};
  RunResult& run = judgement.run;
  if (!run.not_analysed.empty()) {
    judgement.outcome = Outcome::NotAnalysed;
  } else if (run.stall) {
    judgement.outcome = run.stall->doubt.empty() ? Outcome::Deadlock : Outcome::Undecided;
  } else if (strict_ && run.defects.empty()) {
    RunResult strict = strict_->run(stream, buffers);
    run.steps += strict.steps;
    if (strict.stall) {
      judgement.outcome = Outcome::Undecided;
      run.stall = std::move(strict.stall);
      run.stall->doubt = "it ends only if the fabric buffers enough, and how much it buffers is not known";
    } else if (run.exact && strict.exact && strict.not_analysed.empty()) {
      judgement.outcome = Outcome::Safe;
    } else {
      // With less buffering tasks stay in flight for longer, which can only be a hazard.
      for (Defect& defect : strict.defects) {
        if (defect.kind == DefectKind::QueueOverflow) defect.kind = DefectKind::QueueHazard;
      }
      run.defects = std::move(strict.defects);
    }
  }
  if (judgement.outcome != Outcome::Safe) strict_.reset();
  return judgement;
}

}  // namespace xdna
