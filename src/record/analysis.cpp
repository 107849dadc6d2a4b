#include "record/analysis.h"

#include "record/identity.h"

namespace xdna {
namespace {

helper::Answer encode_analysis(const Analysis& analysis) {
  helper::Answer answer;
  helper::Verdict& verdict = *answer.mutable_verdict();
  verdict.set_state(static_cast<uint32_t>(analysis.state));
  verdict.set_exit_status(static_cast<uint8_t>(analysis.exit_status));
  verdict.set_verdict(analysis.verdict);
  verdict.set_program(analysis.program);
  verdict.set_key(analysis.key);
  verdict.set_text(analysis.text);
  verdict.mutable_other_verdicts()->Add(analysis.other_verdicts.begin(), analysis.other_verdicts.end());
  verdict.set_culprits(analysis.culprits);
  verdict.set_pid(analysis.pid);
  verdict.set_unit(analysis.unit);
  return answer;
}

Analysis decode_analysis(const helper::Verdict& verdict) {
  return {.state = static_cast<Analysis::State>(verdict.state()),
          .exit_status = static_cast<char>(verdict.exit_status()),
          .verdict = verdict.verdict(),
          .program = verdict.program(),
          .key = verdict.key(),
          .text = verdict.text(),
          .other_verdicts = {verdict.other_verdicts().begin(), verdict.other_verdicts().end()},
          .culprits = verdict.culprits(),
          .pid = verdict.pid(),
          .unit = verdict.unit()};
}

}  // namespace

Result<RunningAnalysis> RunningAnalysis::start(const Analyser& analyser, const Timeline& timeline, Moment moment) {
  const auto work = [&](const HelperProcess::Send& send) {
    if (!drop_privileges()) return;
    analyser(timeline, moment, [&](const Analysis& analysis) { send(encode_analysis(analysis)); });
  };
  const int shelf = timeline.shelf->fd();
  return RunningAnalysis(TRY(HelperProcess::start(work, shelf >= 0 ? std::vector{shelf} : std::vector<int>{})));
}

Result<std::vector<Analysis>> RunningAnalysis::take(std::set<std::string>& bettered, int timeout_ms) {
  std::vector<Analysis> analyses;
  for (const helper::Answer& answer : helper_.take(timeout_ms)) {
    const Analysis analysis = decode_analysis(answer.verdict());
    if (last_ && last_->key != analysis.key) bettered.insert(last_->key);
    last_ = analysis;
    if (!bettered.contains(analysis.key)) analyses.push_back(analysis);
  }
  if (!ended()) return analyses;
  if (!last_) return fail("the analysis failed; run `xdna-trace diagnose` on the capture");
  if (bettered.erase(last_->key) != 0) analyses.push_back(*last_);
  return analyses;
}

}  // namespace xdna
