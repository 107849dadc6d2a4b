#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>

#include "array/state.h"
#include "formats/pdi.h"

// The model shape that a FastFlowLM design was built for, read from its rings, routes and core code.
//
// An xclbin names no dimension, and its layout changes between releases. A signature can convict a model, so one is
// given only where its meaning has been checked: against streams, or against the model that the design ships for.
// Any other design has none, and nothing is compared with it.
namespace xdna::flm {

/// Each figure is empty where the layout is not known to hold it.
struct Shape {
  std::optional<uint32_t> hidden{}, intermediate{}, head_dim{};
  /// Heads times head size, which is all that some layouts show.
  std::optional<uint32_t> query_width{}, key_value_width{};
  /// The vocabulary divided by the hidden size, rounded up.
  std::optional<uint32_t> vocabulary_blocks{};
  bool operator==(const Shape&) const = default;
};

/// layer.xclbin: one decode layer, and in the Llama layout the lm_head too.
struct LayerSignature {
  /// Llama (with Phi and Nanbeige), Qwen3, Qwen2.5, Qwen3.5, Gemma3, Gemma4, LFM2 or GPT-OSS.
  std::string family;
  Shape shape;
  /// The engine pads the intermediate size up to a multiple of this.
  uint32_t intermediate_step = 1;
  /// Llama and Qwen3 share the one layout whose streams we know.
  bool llama_layout = false;
  /// The bytes of rotary table, and of Qwen3's norm weights, that each layer run must send.
  uint32_t rotary_bytes = 0;
};

/// attn.xclbin: prefill attention.
struct AttentionSignature {
  /// How many query heads the routes give each K/V head to.
  uint32_t gqa_ratio = 0;
};

/// Both are empty for a design whose layout is unknown.
struct Signature {
  std::optional<LayerSignature> layer{};
  std::optional<AttentionSignature> attention{};
};

Signature read_signature(const Pdi& design, const ArrayState& loaded);

/// Gives a design that has no core code the one part of a signature that is read from code.
void write_vocabulary(const Signature& signature, CdoWriter& design);

/// FastFlowLM's Llama engine picks its attention stream by hidden size: each size, and the stream's GQA ratio.
constexpr std::array<std::pair<uint32_t, uint32_t>, 3> kLlamaEngineRatios{{{2048, 4}, {3072, 3}, {4096, 4}}};

/// The GQA ratio for which K/V enters at these odd columns, a bit each.
std::optional<uint32_t> ratio_of_entry_columns(uint32_t columns);

/// The head size that a layer run's rotary data implies.
std::optional<uint32_t> head_dim_of_rotary_bytes(uint64_t bytes);

}  // namespace xdna::flm
