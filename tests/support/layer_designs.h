#pragma once

#include "kernels/program.h"

// Designs of our own whose cores take and give what those of a FastFlowLM decode layer do, and compute nothing. They
// lie elsewhere in the array than in any release, and have other numbers of cores, so only executing them can read
// them.
namespace xdna::test {

struct LayerRecipe {
  uint32_t hidden = 2048, intermediate = 6144, heads = 16, kv_heads = 8, head_dim = 128, vocabulary = 32000;
  /// The elements of the table that goes with Q, K and V.
  uint32_t table = 128;
  uint32_t norms = 2;
  bool gated = false, has_second_attention = false, has_experts = false;
  uint32_t addr_qk = 0x2400, addr_kv = 0x8400;
};

DesignBuilder layer_design(const LayerRecipe& recipe);

/// What an engine would send that design for one layer, or for the lm_head, of a model of this shape.
Bytes layer_stream(const LayerRecipe& model);
Bytes lm_head_stream(const LayerRecipe& model);

/// An attention design's routes: K/V reaches two columns for each query head that shares it.
DesignBuilder attention_routes(uint32_t ratio);

}  // namespace xdna::test
