#include "analysis/check_model.h"

#include <algorithm>

namespace xdna {
namespace {

bool fails(const flm::Fit& fit) { return fit.fits == false; }

/// The Llama engine can send a stream that the design does not take, even when every dimension fits.
std::optional<causes::EngineChoice> engine_choice(const flm::ModelConfig& config, const flm::Signature& set) {
  if (config.model_type != "llama" || !set.attention) return std::nullopt;
  const uint32_t hidden_size = config.size("hidden_size").value_or(0);
  const auto ratio = flm::llama_engine_ratio(hidden_size);
  if (!ratio || ratio == set.attention->gqa_ratio) return std::nullopt;
  return causes::EngineChoice{.hidden_size = hidden_size, .ratio = *ratio, .built_ratio = set.attention->gqa_ratio};
}

bool fits_all(const flm::ModelConfig& config, const flm::XclbinSet& set) {
  return set.signature.layer && set.problems.empty() && !engine_choice(config, set.signature) &&
         std::ranges::none_of(flm::compare(config, set.signature), fails);
}

grounds::ModelCheck::Set state_of(const flm::XclbinSet& set) {
  using enum grounds::ModelCheck::Set;
  if (!set.problems.empty()) return Unreadable;
  return set.signature.layer ? Compared : UnknownLayout;
}

}  // namespace

Diagnosis check_model(const flm::ModelConfig& config, const std::string& set_name,
                      const std::vector<flm::XclbinSet>& installed) {
  grounds::ModelCheck check{.set = grounds::ModelCheck::Set::NotInstalled,
                            .installed_sets = installed.size(),
                            .assumptions = config.assumptions};
  flm::Signature built;
  if (const auto own = std::ranges::find(installed, set_name, &flm::XclbinSet::name); own != installed.end()) {
    built = own->signature;
    check.set = state_of(*own);
    check.read_errors = own->problems;
    if (built.layer) check.family = built.layer->family;
  }
  ModelFit model{.set = set_name, .dimensions = flm::compare(config, built)};
  for (const flm::XclbinSet& set : installed) {
    if (fits_all(config, set)) model.fitting_sets.push_back(set.name);
  }

  Diagnosis diagnosis;
  for (const flm::Fit& fit : model.dimensions) {
    if (fails(fit)) diagnosis.findings.emplace_back(causes::ModelShape{fit});
  }
  if (!diagnosis.findings.empty()) diagnosis.findings.front().severity = Severity::Cause;
  if (const auto choice = engine_choice(config, built)) diagnosis.findings.emplace_back(*choice);

  if (!diagnosis.findings.empty()) {
    diagnosis.verdict = Verdict::DmaMismatch;
    blame_model_shape(diagnosis);
  } else if (check.set != grounds::ModelCheck::Set::Compared) {
    leave_open(diagnosis, {Verdict::DmaMismatch, Verdict::NoHang});
  }
  diagnosis.model = std::move(model);
  diagnosis.grounds = std::move(check);
  return diagnosis;
}

}  // namespace xdna
