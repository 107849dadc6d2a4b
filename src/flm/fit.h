#pragma once

#include <vector>

#include "flm/model_config.h"
#include "flm/signature.h"

namespace xdna::flm {

/// One dimension of a model, against a set of xclbins.
struct Fit {
  std::string key;
  /// Empty where it is absent from the config, or cannot be read from the xclbins.
  std::string configured{}, built{};
  /// The files that fix it; empty if none does, or none is known to.
  std::string fixed_by{};
  std::optional<bool> fixed{}, fits{};
  /// The value closest to the configured one that fits.
  std::string nearest{};
};

/// The row for the ratio of the two head counts, which is not a key of its own.
constexpr const char* kRatioKey = "GQA ratio";

std::vector<Fit> compare(const ModelConfig& config, const Signature& set);

/// The GQA ratio of the attention stream that FastFlowLM's Llama engine picks for a hidden size.
std::optional<uint32_t> llama_engine_ratio(uint32_t hidden_size);

}  // namespace xdna::flm
