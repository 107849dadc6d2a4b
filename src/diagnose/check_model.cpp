#include "diagnose/check_model.h"

#include <fmt/format.h>

#include "base/text.h"

namespace xdna {
namespace {

bool fails(const flm::Fit& fit) { return fit.fits == false; }

bool fits_all(const flm::ModelConfig& config, const flm::XclbinSet& set) {
  return set.signature.layer && set.problems.empty() &&
         std::ranges::none_of(flm::compare(config, set.signature), fails);
}

/// The Llama engine can send a stream that the design does not take, even when every dimension fits.
std::optional<Finding> engine_choice(const flm::ModelConfig& config, const flm::Signature& set) {
  const uint32_t hidden = config.size("hidden_size").value_or(0);
  const auto ratio = config.model_type == "llama" ? flm::llama_engine_ratio(hidden) : std::nullopt;
  if (!ratio || !set.attention || ratio == set.attention->gqa_ratio) return std::nullopt;
  Finding finding{
      "shape", Severity::Defect,
      fmt::format("FLM's Llama engine chooses its prefill attention stream from hidden_size: for {} it sends one for "
                  "GQA ratio {}, and attn.xclbin is built for ratio {}",
                  hidden, *ratio, set.attention->gqa_ratio)};
  finding.dimensions = {"hidden_size"};
  return finding;
}

std::string advice(const std::vector<std::string>& fitting, const std::string& set_name) {
  if (fitting.empty()) {
    return "No installed set fits this model. Change the model to the built values, or have xclbins built for it: "
           "docs/flm-shapes.md says what that takes.";
  }
  return fmt::format(
      "FastFlowLM loads the set that has the name of the model's folder. Copy or link {} to {} in its xclbins "
      "folder, and take the addr_* keys from that set's own config.json.",
      fitting.front(), set_name);
}

void judge(Report& report, const flm::ModelConfig& config, const flm::XclbinSet& set, Report::Model& model) {
  model.dimensions = flm::compare(config, set.signature);
  std::vector<std::string> phrases;
  std::vector<std::string> unjudged;
  for (const flm::Fit& fit : model.dimensions) {
    if (!fit.fits) unjudged.push_back(fit.key);
    if (!fails(fit)) continue;
    phrases.push_back(fmt::format("{} is {}, built for {}", fit.key, fit.configured, fit.built));
    report.findings.push_back({"shape", report.findings.empty() ? Severity::Cause : Severity::Defect, phrases.back()});
    if (fit.key != flm::kRatioKey) report.findings.back().dimensions = {fit.key};
  }
  if (auto choice = engine_choice(config, set.signature)) {
    if (phrases.empty()) phrases.push_back(choice->text);
    report.findings.push_back(std::move(*choice));
  }
  for (const Finding& finding : report.findings) {
    for (const std::string& key : finding.dimensions) add_once(report.dimensions, key);
  }
  for (const std::string& problem : set.problems) report.missing.push_back(capitalised(problem) + ".");
  if (!unjudged.empty()) report.missing.push_back(fmt::format("Not compared: {}.", list_text(unjudged)));

  if (!phrases.empty()) {
    report.verdict = Verdict::DmaMismatch;
    report.summary = fmt::format("the model does not fit {}: {}", set.name, fmt::join(phrases, "; "));
  } else if (!set.signature.layer || !set.problems.empty()) {
    report.verdict = Verdict::Undetermined;
    report.summary = fmt::format(
        "{} {}", set.name,
        set.problems.empty() ? "has a layer.xclbin whose layout is unknown" : "has a file that cannot be read");
    report.next_step =
        set.problems.empty() ? "Run the model under `xdna-trace record`." : "Install FastFlowLM's xclbins again.";
  } else {
    report.summary = fmt::format("the model fits {} in every dimension that can be read from it", set.name);
    report.next_step = "If it hangs all the same, run it under `xdna-trace record`.";
  }
  if (const auto& layer = set.signature.layer) {
    report.evidence.push_back(
        fmt::format("The built values are read from the rings, routes and core code of the {} layout.", layer->family));
  }
}

}  // namespace

Report check_model(const flm::ModelConfig& config, const std::string& set_name,
                   const std::vector<flm::XclbinSet>& installed) {
  Report report;
  Report::Model model{set_name, {}, {}};
  for (const flm::XclbinSet& set : installed) {
    if (fits_all(config, set) && !engine_choice(config, set.signature)) model.fitting_sets.push_back(set.name);
  }
  if (const auto own = std::ranges::find(installed, set_name, &flm::XclbinSet::name); own != installed.end()) {
    judge(report, config, *own, model);
  } else {
    report.verdict = Verdict::Undetermined;
    report.summary = fmt::format("none of the {} is named {}, so FastFlowLM has none to load for this model",
                                 count_text(installed.size(), "installed xclbin set"), set_name);
    model.dimensions = flm::compare(config, {});
  }
  if (report.verdict == Verdict::Undetermined) report.candidates = {Verdict::DmaMismatch, Verdict::NoHang};
  if (report.next_step.empty()) report.next_step = advice(model.fitting_sets, set_name);
  report.evidence.insert(report.evidence.end(), config.notes.begin(), config.notes.end());
  report.model = std::move(model);
  return report;
}

}  // namespace xdna
