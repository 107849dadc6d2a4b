#pragma once

#include "kernels/attention.h"

// Decoding's data movement, without its arithmetic. A layer passes its hidden vector, its Q, K and V, its
// growing K/V cache and its MLP through a gate each; the lm_head passes its vocabulary through a fifth. A gate is a
// block of a memory tile, and releases nothing until the size that it was built for has arrived. Weights are stood in
// for by 1 KiB a block: 512 of the intermediate size, or `hidden` of the vocabulary, as in FastFlowLM.
namespace xdna {

struct ModelShape : AttentionShape {
  uint32_t hidden = 4096;
  uint32_t intermediate = 14336;
  uint32_t vocab = 128256;
  uint32_t layers = 2;
};

Result<> validate_decode(const ModelShape& shape);

Bytes decode_pdi(const ModelShape& built);

/// `position` counts tokens from 0. A layer's buffers are (output, weights, cache); the lm_head's (output, weights).
Bytes layer_stream(const ModelShape& shape, uint32_t position);
Bytes lm_head_stream(const ModelShape& shape);

struct DecodeSizes {
  uint64_t layer_output, layer_weights, cache, lm_head;
};
DecodeSizes decode_buffer_bytes(const ModelShape& shape);

/// What a layer's output must be, computed on the CPU. The lm_head's is its weights.
Bytes layer_reference(const ModelShape& shape, ByteView weights, uint32_t position);

}  // namespace xdna
