#include "flm/remedies.h"

#include <cmath>

#include "base/text.h"

namespace xdna::flm {
namespace {

constexpr size_t kNearestSets = 5;
/// Another family outweighs every size.
constexpr double kFamilyDistance = 10;

/// A config's sizes, with 0 for one that it lacks.
struct Sizes {
  explicit Sizes(const ModelConfig& config)
      : hidden(config.size("hidden_size").value_or(0)),
        intermediate(config.size("intermediate_size").value_or(0)),
        heads(config.size("num_attention_heads").value_or(0)),
        kv_heads(config.size("num_key_value_heads").value_or(1)),
        head_dim(config.size("head_dim").value_or(0)),
        vocabulary(config.size("vocab_size").value_or(0)),
        layers(config.size("num_hidden_layers").value_or(1)) {}

  /// Each has `hidden` weights.
  [[nodiscard]] uint64_t rows_per_token() const {
    return layers * (2 * (heads + kv_heads) * head_dim + 3 * intermediate) + vocabulary;
  }

  uint64_t hidden, intermediate, heads, kv_heads, head_dim, vocabulary, layers;
};

double distance_of(const std::vector<Fit>& rows) {
  double distance = 0;
  for (const Fit& fit : rows) {
    if (!fails(fit) || is_address(fit)) continue;
    const auto configured = static_cast<double>(parse_number(fit.configured).value_or(0));
    const auto nearest = static_cast<double>(parse_number(fit.nearest).value_or(0));
    const double share = std::abs(configured - nearest) / std::max({configured, nearest, 1.0});
    distance += fit.key == "model_type" ? kFamilyDistance : 1 + share / static_cast<double>(rows.size());
  }
  return distance;
}

/// The rows of `hidden` weights that padding this key to its nearest value adds to each token; nothing if it cannot be.
std::optional<uint64_t> added_rows(const Fit& fit, const ModelConfig& config, const Built& built) {
  const Sizes model(config);
  const uint64_t from = config.size(fit.key).value_or(0);
  const uint64_t to = parse_number(fit.nearest).value_or(0);
  if (from == 0 || to <= from) return std::nullopt;
  if (fit.key == "vocab_size") return built_vocabulary(config, built).value_or(Vocabulary{}).most - from;
  if (fit.key == "intermediate_size") return 3 * (to - from) * model.layers;
  // Each K/V head is repeated, and each group of query heads filled with zeros, so both must divide evenly.
  const bool is_heads = fit.key == "num_key_value_heads" || fit.key == "num_attention_heads";
  const bool keeps_head_size = built.head_dim().value_or(model.head_dim) == model.head_dim;
  if (is_heads && keeps_head_size && to % model.kv_heads == 0) return 2 * (to - from) * model.head_dim * model.layers;
  return std::nullopt;
}

Padding padding_of(const Fit& fit, uint64_t rows, const ModelConfig& config, const Layer& layer) {
  const Sizes model(config);
  Padding padding{.key = fit.key,
                  .from = config.size(fit.key).value_or(0),
                  .to = parse_number(fit.nearest).value_or(0),
                  .token_share = static_cast<double>(rows) / static_cast<double>(model.rows_per_token())};
  padding.token_bytes = static_cast<uint64_t>(static_cast<double>(rows * model.hidden) * layer.bytes_per_weight);
  padding.memory_bytes = padding.token_bytes;
  if (fit.key == "vocab_size") padding.memory_bytes += (padding.to - padding.from) * model.hidden * kElementBytes;
  return padding;
}

std::optional<OtherAttention> other_attention(const Sizes& model, const std::vector<XclbinSet>& installed) {
  for (const XclbinSet& set : installed) {
    const uint32_t ratio = set.built.gqa_ratio.value_or(0);
    if (ratio != 0 && ratio * model.kv_heads == model.heads && set.built.head_dim() == model.head_dim)
      return OtherAttention{set.name, ratio};
  }
  return std::nullopt;
}

std::vector<Rebuild::Limit> broken_limits(const ModelConfig& config) {
  using enum Rebuild::Limit;
  constexpr uint64_t kRoundRows = 512, kLargestGroup = 8;
  const Sizes model(config);
  const bool is_llama = config.model_type == "llama";
  const std::optional<uint32_t> engine_ratio = llama_engine_ratio(low_word(model.hidden));
  const std::initializer_list<std::pair<Rebuild::Limit, bool>> limits{
      {HiddenStep, model.hidden % kRoundRows != 0},
      {ProjectionStep, (model.heads + 2 * model.kv_heads) * model.head_dim % kRoundRows != 0},
      {IntermediateStep, model.intermediate % kRoundRows != 0},
      {KeyValueHeads, model.kv_heads != 4 && model.kv_heads != 8},
      {GroupSize, model.heads > kLargestGroup * model.kv_heads},
      {HeadSize, model.head_dim != 64 && model.head_dim != 128 && model.head_dim != 256},
      {LlamaHiddenSize, is_llama && !engine_ratio},
      {LlamaRatio, is_llama && engine_ratio && *engine_ratio * model.kv_heads != model.heads}};
  std::vector<Rebuild::Limit> broken;
  for (const auto& [limit, is_broken] : limits) {
    if (is_broken) broken.push_back(limit);
  }
  return broken;
}

}  // namespace

std::vector<NearSet> nearest_sets(const ModelConfig& config, const std::vector<XclbinSet>& installed) {
  std::vector<NearSet> sets;
  for (const XclbinSet& set : installed) {
    if (!set.built.layer || !set.problems.empty()) continue;
    std::vector<Fit> rows = compare(config, set.built);
    sets.push_back({set.name, distance_of(rows), std::move(rows)});
  }
  std::ranges::stable_sort(sets, {}, &NearSet::distance);
  sets.resize(std::min(sets.size(), kNearestSets));
  return sets;
}

std::vector<Remedy> remedies_for(const ModelConfig& config, const XclbinSet& set,
                                 const std::vector<XclbinSet>& installed) {
  std::vector<Remedy> remedies;
  Rebuild rebuild;
  for (const Fit& fit : compare(config, set.built)) {
    if (!fails(fit)) continue;
    if (is_address(fit)) {
      remedies.emplace_back(NewAddress{fit.key, fit.built});
    } else if (fit.key == kRatioKey) {
      if (auto other = other_attention(Sizes(config), installed)) remedies.emplace_back(std::move(*other));
    } else if (const auto rows = added_rows(fit, config, set.built); rows && set.built.layer) {
      remedies.emplace_back(padding_of(fit, *rows, config, *set.built.layer));
      rebuild.keys.push_back(fit.key);
    } else {
      rebuild.keys.push_back(fit.key);
      rebuild.unpaddable.push_back(fit.key);
    }
  }
  if (!rebuild.keys.empty()) {
    const Family* family = config.model_type.empty() ? set.built.family() : family_named(config.model_type);
    rebuild.is_generic = family != nullptr && family->has_generic_layer;
    rebuild.sizes = config.sizes;
    if (rebuild.is_generic) rebuild.broken = broken_limits(config);
    remedies.emplace_back(std::move(rebuild));
  }
  std::ranges::stable_sort(remedies, {}, &Remedy::index);
  return remedies;
}

}  // namespace xdna::flm
