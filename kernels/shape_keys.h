#pragma once

#include "kernels/decode.h"

namespace xdna {

/// One dimension of a workload, as the command line and config.json name it.
struct ShapeKey {
  const char* name;
  const char* config_key;  // empty if it has none
  uint32_t ModelShape::* field;
  /// Whether the design depends on it, and whether only the kernels that decode have it.
  bool built, decode_only;
  const char* help;
};

constexpr std::array<ShapeKey, 8> kShapeKeys{{
    {"heads", "num_attention_heads", &ModelShape::heads, true, false, "Query heads"},
    {"kv-heads", "num_key_value_heads", &ModelShape::kv_heads, true, false, "Key/value heads"},
    {"head-dim", "head_dim", &ModelShape::head_dim, true, false, "Head size: 64, 96, 128 or 256"},
    {"tokens", "", &ModelShape::tokens, false, false, "Prompt length, or tokens to decode"},
    {"hidden", "hidden_size", &ModelShape::hidden, true, true, "Hidden size, for decode and counting"},
    {"intermediate", "intermediate_size", &ModelShape::intermediate, true, true, "MLP size, for decode and counting"},
    {"vocab", "vocab_size", &ModelShape::vocab, true, true, "Vocabulary size, for decode and counting"},
    {"layers", "num_hidden_layers", &ModelShape::layers, false, true, "Layers, for decode and counting"},
}};

}  // namespace xdna
