#include "flm/fit.h"

#include <fmt/format.h>

namespace xdna::flm {
namespace {

/// A dimension for which the design takes the `span` values that end at `most`.
Fit range_fit(const ModelConfig& config, const char* key, std::optional<uint32_t> most, uint32_t span = 1) {
  Fit fit{key};
  const auto configured = config.size(key);
  if (configured) fit.configured = std::to_string(*configured);
  if (!most) return fit;
  const uint32_t least = *most - std::min(*most, span) + 1;
  fit.built = span == 1 ? std::to_string(*most) : fmt::format("{} to {}", least, *most);
  fit.fixed_by = "layer.xclbin";
  fit.fixed = true;
  if (!configured) return fit;
  fit.fits = *configured >= least && *configured <= *most;
  if (fit.fits == false) fit.nearest = std::to_string(*configured < least ? least : *most);
  return fit;
}

/// A head count, of which the design shows only the product with the head size.
Fit heads_fit(const ModelConfig& config, const char* key, std::optional<uint32_t> width,
              std::optional<uint32_t> head_dim) {
  if (!width || !head_dim || *width % *head_dim == 0) {
    return range_fit(config, key, width && head_dim ? std::optional(*width / *head_dim) : std::nullopt);
  }
  return {.key = key,
          .configured = std::to_string(config.size(key).value_or(0)),
          .built = fmt::format("{} / head_dim", *width),
          .fixed_by = "layer.xclbin",
          .fixed = true,
          .fits = false};
}

/// The family that a model_type belongs to, in the names of LayerSignature::family.
std::string family_of(std::string_view type) {
  constexpr std::array<std::pair<std::string_view, const char*>, 9> kFamilies{{{"qwen3_5", "Qwen3.5"},
                                                                               {"qwen3", "Qwen3"},
                                                                               {"qwen2", "Qwen2.5"},
                                                                               {"llama", "Llama"},
                                                                               {"phi3", "Llama"},
                                                                               {"gemma3", "Gemma3"},
                                                                               {"gemma4", "Gemma4"},
                                                                               {"lfm2", "LFM2"},
                                                                               {"gpt_oss", "GPT-OSS"}}};
  const auto* found = std::ranges::find_if(kFamilies, [&](const auto& entry) { return type.starts_with(entry.first); });
  return found != kFamilies.end() ? found->second : "";
}

Fit ratio_fit(const ModelConfig& config, const Signature& set, const Shape& built) {
  Fit fit{kRatioKey};
  const uint32_t heads = config.size("num_attention_heads").value_or(0);
  const uint32_t kv_heads = config.size("num_key_value_heads").value_or(1);
  if (heads != 0) fit.configured = fmt::format("{:g}", static_cast<double>(heads) / kv_heads);
  if (!set.attention) return fit;
  fit.built = std::to_string(set.attention->gqa_ratio);
  fit.fixed_by = "attn.xclbin";
  fit.fixed = true;
  if (heads == 0) return fit;
  if (heads == kv_heads * set.attention->gqa_ratio) {
    fit.fits = true;
  } else if (built.query_width && built.key_value_width &&
             uint64_t{heads} * *built.key_value_width == uint64_t{kv_heads} * *built.query_width &&
             heads > kv_heads * set.attention->gqa_ratio) {
    // Some engines run a larger ratio in several passes; the set's own model is one that does.
    fit.built += fmt::format(", used for {}", fit.configured);
    fit.fits = true;
  } else if (built.query_width || heads < kv_heads * set.attention->gqa_ratio) {
    // A larger ratio may be the set's own, which only its layer.xclbin could show.
    fit.fits = false;
    fit.nearest = fit.built;
  }
  return fit;
}

}  // namespace

std::optional<uint32_t> llama_engine_ratio(uint32_t hidden_size) {
  const auto* found = std::ranges::find(kLlamaEngineRatios, hidden_size, &std::pair<uint32_t, uint32_t>::first);
  return found != kLlamaEngineRatios.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<Fit> compare(const ModelConfig& config, const Signature& set) {
  const LayerSignature layer = set.layer.value_or(LayerSignature{});
  const Shape& built = layer.shape;
  const auto head_dim = built.head_dim ? built.head_dim : config.size("head_dim");
  const auto vocabulary =
      built.vocabulary_blocks && built.hidden ? std::optional(*built.vocabulary_blocks * *built.hidden) : std::nullopt;

  Fit family{"model_type", config.model_type, layer.family, set.layer ? "layer.xclbin" : ""};
  if (set.layer) family.fixed = true;
  if (set.layer && !family_of(config.model_type).empty()) family.fits = family_of(config.model_type) == layer.family;
  Fit layers = range_fit(config, "num_hidden_layers", std::nullopt);
  if (layer.llama_layout) {  // one run is one layer, and the stream of each is the same
    layers.built = "any";
    layers.fixed = false;
    layers.fits = true;
  }
  return {range_fit(config, "hidden_size", built.hidden),
          range_fit(config, "intermediate_size", built.intermediate, layer.intermediate_step),
          heads_fit(config, "num_attention_heads", built.query_width, head_dim),
          heads_fit(config, "num_key_value_heads", built.key_value_width, head_dim),
          range_fit(config, "head_dim", built.head_dim),
          range_fit(config, "vocab_size", vocabulary, built.hidden.value_or(1)),
          ratio_fit(config, set, built),
          layers,
          family};
}

}  // namespace xdna::flm
