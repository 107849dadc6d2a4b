#pragma once

#include <vector>

#include "array/traffic.h"
#include "flm/signature.h"

// The model shape that a FastFlowLM stream was generated for, and how it differs from its design's.
namespace xdna::flm {

enum class Phase : uint8_t { Unknown, Attention, Layer, LmHead };

/// "prefill attention", "decode layer", "lm_head", or nothing.
std::string name_of(Phase phase);

Phase phase_of(const Signature& design, const Traffic& stream);

struct Mismatch {
  /// The config.json keys at fault; none where the stream does not single one out.
  std::vector<std::string> keys;
  std::string text;
  /// Where the difference shows, if it is one of size.
  std::optional<ChannelId> channel{};
  uint64_t bytes_sent = 0, bytes_expected = 0;
};

std::optional<Mismatch> compare(const Signature& design, const Traffic& stream);

/// Says why an attention stream overruns its buffers. The process's layer design, if known, tells which key is wrong.
std::optional<Mismatch> explain_attention_overrun(const Traffic& stream, const std::optional<LayerSignature>& layer);

}  // namespace xdna::flm
