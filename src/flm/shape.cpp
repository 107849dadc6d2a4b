#include "flm/shape.h"

#include <set>

namespace xdna::flm {
namespace {

uint64_t weights_in(const Mode& mode, uint32_t round_rows) {
  uint64_t weights = 0;
  for (const Matrix& matrix : mode.matrices) weights += uint64_t{matrix.rounds} * round_rows * matrix.columns;
  return weights;
}

/// Those of Q, K and V, the output, up with gate, and down.
uint64_t dense_weights(const Mode& mode, uint32_t round_rows, const Shape& shape) {
  const uint64_t columns = mode.matrices.front().columns;
  const uint64_t intermediate = mode.matrices.back().columns;
  return columns * (shape.projections() + 2 * intermediate) +
         round_up(columns, round_rows) * (shape.query_width + intermediate);
}

/// The layer that this mode is, if its attention is that of this cache.
std::optional<Layer> read_mode(const Demand& demand, size_t index, const Cache& cache) {
  const Mode& mode = demand.modes[index];
  const Matrix& first = mode.matrices.front();
  const uint64_t rows = uint64_t{first.rounds} * demand.round_rows;
  const auto rotary = std::ranges::find(demand.rotaries, rows, &Rotary::rows);
  if (rotary == demand.rotaries.end() || rows <= uint64_t{2} * cache.width || cache.width == 0) return std::nullopt;
  if (first.columns == 0 || mode.matrices.size() == 1) return std::nullopt;

  Layer layer{.shape = {.hidden = demand.hidden != 0 ? demand.hidden : first.columns,
                        .query_width = low_word(rows) - 2 * cache.width,
                        .key_value_width = cache.width},
              .mode = index,
              .cache = cache,
              .rotary = *rotary,
              .layer_vectors = demand.layer_vectors,
              .bytes_per_weight = static_cast<double>(first.round_bytes) / demand.round_rows / first.columns};
  const uint64_t surplus = weights_in(mode, demand.round_rows) - dense_weights(mode, demand.round_rows, layer.shape);
  layer.is_gated = surplus == uint64_t{first.columns} * layer.shape.query_width;
  if (surplus == 0 || layer.is_gated) {
    layer.shape.intermediate = mode.matrices.back().columns;
  } else if (std::ranges::count(mode.matrices, layer.shape.query_width, &Matrix::columns) == 0) {
    return std::nullopt;
  }
  return layer;
}

}  // namespace

std::optional<Layer> read_layer(const Demand& demand) {
  std::optional<Layer> best;
  const auto rank = [](const Layer& layer) { return std::pair(!layer.shape.intermediate, layer.shape.query_width); };
  for (size_t mode = 0; mode < demand.modes.size(); ++mode) {
    for (const Cache& cache : demand.caches) {
      const std::optional<Layer> layer = read_mode(demand, mode, cache);
      if (layer && (!best || rank(*layer) < rank(*best))) best = layer;
    }
  }
  if (!best) return std::nullopt;

  std::set<size_t> rotary_tiles;
  for (const Rotary& rotary : demand.rotaries) rotary_tiles.insert(rotary.channel / kChannelsPerTile);
  best->attention_kinds = rotary_tiles.size();
  const auto lm_head = std::ranges::find_if(demand.modes, [](const Mode& mode) { return mode.matrices.size() == 1; });
  if (lm_head != demand.modes.end() && demand.logits_block != 0) {
    const uint64_t rows = uint64_t{lm_head->matrices.front().rounds} * demand.round_rows;
    if (rows != 0 && rows % demand.logits_block == 0)
      best->vocabulary = Vocabulary::padded_to(rows, demand.logits_block);
  }
  return best;
}

std::array<Vocabulary, 2> LmHead::vocabularies() const {
  // FastFlowLM's kernel kit, FLM_DLL/detail/gemma_text_npu/gemma_text_lm_head_detail.hpp.
  constexpr uint64_t kSplitRuns = 4, kSplitPadding = 4096;
  return {Vocabulary::padded_to(rows(), round_rows), Vocabulary::padded_to(kSplitRuns * rows(), kSplitPadding)};
}

std::optional<LmHead> read_lm_head(const Demand& demand) {
  if (demand.modes.empty() || !demand.caches.empty()) return std::nullopt;
  // The cores take the hidden vector with the first round, and keep it.
  const std::vector<Matrix>& matrices = demand.modes.front().matrices;
  if (matrices.size() != 2 || matrices[0].rounds != 1 || matrices[1].columns != 0) return std::nullopt;
  if (matrices[0].round_bytes != matrices[1].round_bytes || matrices[1].rounds == UINT32_MAX) return std::nullopt;
  return LmHead{.rounds = 1 + matrices[1].rounds, .round_rows = demand.round_rows};
}

}  // namespace xdna::flm
