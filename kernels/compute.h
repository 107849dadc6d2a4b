#pragma once

#include "kernels/decode.h"
#include "kernels/scalar_core.h"

// Attention and decoding with their arithmetic, on signed bytes. As in FastFlowLM, the head counts and the matrices'
// rows are constants in the core's program, and the prompt's length and the phase are parameters.
namespace xdna {

/// K and V are padded to this many tokens.
constexpr uint32_t kMaxComputedTokens = 16;

Result<> validate_computed_attention(const AttentionShape& shape);
Bytes computed_attention_pdi(const AttentionShape& built);
/// The output is [head][token][dim] in words. Q is [head][token][dim], and K/V is [kv head][K, V][token][dim].
ScalarSizes computed_attention_sizes(const AttentionShape& shape);
/// Causal attention. Scores are Q.K / 512. A weight falls in 16 equal steps to a half, for each 16 below the top score,
/// and the weights are scaled to add up to 256.
Bytes computed_attention_reference(const AttentionShape& shape, ByteView query, ByteView key_value);

/// A layer projects the hidden vector to Q, K, V and the MLP's input, and the lm_head to the vocabulary.
enum class MatrixPhase : uint8_t { Layer, LmHead };

/// Small enough for scalar code, and the defaults of `workload decode --compute`.
ModelShape small_model();
Result<> validate_computed_decode(const ModelShape& shape);
Bytes computed_decode_pdi(const ModelShape& built);
/// The inputs are the matrix and the vector. The output has a word for each row, and then the count of rows.
ScalarSizes computed_decode_sizes(const ModelShape& shape, MatrixPhase phase);
Bytes matrix_vector_reference(ByteView matrix, ByteView vector);

}  // namespace xdna
