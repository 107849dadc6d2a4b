#include "analysis/design_checker.h"

#include <algorithm>

namespace xdna {
namespace {

/// One finding for each kind of defect and buffer, saying how many more channels share it.
void add_defects(CheckedRun& run, std::vector<Defect> defects) {
  std::ranges::stable_sort(defects, {}, [](const Defect& defect) { return std::pair(defect.kind, defect.argument); });
  for (auto first = defects.begin(); first != defects.end();) {
    const auto last = std::find_if(first, defects.end(), [&](const Defect& other) {
      return other.kind != first->kind || other.argument != first->argument;
    });
    // Of overruns the furthest says most; of the rest, the earliest.
    const auto shown =
        first->kind == DefectKind::Overrun ? std::ranges::max_element(first, last, {}, &Defect::bytes_sent) : first;
    const causes::StreamDefect defect{.defect = *shown, .more_channels = static_cast<size_t>(last - first - 1)};
    const bool is_the_stall = run.stall && first->kind == DefectKind::Unrouted && run.stall->doubt.empty() &&
                              run.stall->chain.front().blocked == Blocked::NoRoute;
    if (!is_the_stall) run.findings.emplace_back(defect);
    first = last;
  }
}

}  // namespace

DesignChecker::DesignChecker(const Pdi& design)
    : judge_(design), signature_(flm::read_signature(design, judge_.state())) {}

CheckedRun DesignChecker::check(const Txn& stream, const Buffers& buffers,
                                const std::optional<flm::LayerSignature>& layer) {
  const auto [outcome, result] = judge_.judge(stream, buffers);
  CheckedRun run{outcome, {}, result.stall, result.not_analysed, flm::Phase::Unknown, result.steps + stream.ops.size()};
  if (result.stall) run.findings.emplace_back(causes::ArrayStall{*result.stall});

  std::optional<flm::Mismatch> mismatch;
  if (signature_.layer || signature_.attention) {
    const Traffic traffic = traffic_of(stream);
    run.phase = flm::phase_of(signature_, traffic);
    mismatch = flm::compare(signature_, traffic);
    const bool overruns =
        std::ranges::any_of(result.defects, [](const Defect& d) { return d.kind == DefectKind::Overrun; });
    if (!mismatch && overruns && signature_.attention) mismatch = flm::explain_attention_overrun(traffic, layer);
  }
  // A shape with byte counts of its own is the story; one without explains the defects, and follows the first.
  if (mismatch && mismatch->channel) run.findings.emplace_back(causes::StreamShape{*mismatch});
  add_defects(run, result.defects);
  std::ranges::stable_sort(run.findings, {}, &Finding::severity);
  if (mismatch && !mismatch->channel)
    run.findings.emplace(run.findings.begin() + (run.has_defect() ? 1 : 0), causes::StreamShape{*mismatch});
  return run;
}

}  // namespace xdna
