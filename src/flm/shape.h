#pragma once

#include "flm/demand.h"

// The model's sizes that follow from what a design's cores demand. Nothing here depends on the model's family.
namespace xdna::flm {

/// The sizes of a decoder layer. Those of Q, and of each of K and V, are heads times head size.
struct Shape {
  uint32_t hidden = 0, query_width = 0, key_value_width = 0;
  /// Absent in a mixture of experts.
  std::optional<uint32_t> intermediate{};

  [[nodiscard]] uint64_t projections() const { return query_width + uint64_t{2} * key_value_width; }
  bool operator==(const Shape&) const = default;
};

/// The vocabulary sizes that an engine pads to the same number of rows, `most`.
struct Vocabulary {
  uint64_t least = 0, most = 0;

  static Vocabulary padded_to(uint64_t rows, uint64_t step) { return {rows - std::min(rows, step) + 1, rows}; }
  [[nodiscard]] uint64_t blocks() const { return most / (most - least + 1); }
  bool operator==(const Vocabulary&) const = default;
};

/// What a layer design is built for. Where it has two kinds of attention, this is the narrower.
struct Layer {
  Shape shape;
  /// The mode that runs that attention, as an index into the demand's.
  size_t mode = 0;
  /// A gate as wide as Q follows Q, K and V.
  bool is_gated = false;
  Cache cache{};
  Rotary rotary{};
  uint32_t layer_vectors = 0;
  /// How many cores take Q, K and V: one for each kind of attention.
  size_t attention_kinds = 0;
  double bytes_per_weight = 0;
  /// If it runs the lm_head too.
  std::optional<Vocabulary> vocabulary{};
};

/// A reading stands only where two kinds of core agree on it: the matrix cores' rows and columns must add up to a layer
/// whose K and V are as wide as the attention cores take them.
std::optional<Layer> read_layer(const Demand& demand);

/// What a design that runs only the lm_head is built for.
struct LmHead {
  uint32_t rounds = 0, round_rows = 0;

  [[nodiscard]] uint64_t rows() const { return uint64_t{rounds} * round_rows; }
  /// The design does not show whether its engine makes one run for a token, or four.
  [[nodiscard]] std::array<Vocabulary, 2> vocabularies() const;
};

std::optional<LmHead> read_lm_head(const Demand& demand);

}  // namespace xdna::flm
