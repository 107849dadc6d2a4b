#include "kernels/compute.h"

namespace xdna {
namespace {

/// Of one run. At some 30 cycles each, this many take a quarter of a second at 1 GHz.
constexpr uint64_t kMaxProducts = 8 * kMiB;

// No branch depends on the data, so the array model can follow these programs without it. A shift by a negative amount
// is to the right. The sizes in braces are filled in here, and the names in double braces by `scalar_pdi`.

constexpr std::string_view kAttentionBody = R"(
            movxm r10, #{kv_heads}
group:      acq #{{second_full}}, r0
            movxm r11, #{ratio}
head:       mov r12, #0                   // the tokens that this one sees
token:      add r12, r12, #1
            acq #{{first_full}}, r0
            acq #{{output_empty}}, r0

            movxm p1, #{{second}}         // scores, and in r14 the top one
            movxm p2, #{{scratch}}
            movxm r14, #-1000000
            mov r13, r12
score:      movxm p0, #{{first}}
            movxm r5, #{head_dim}
            jl #dot
            mov r3, #-9
            ashl r6, r6, r3
            st r6, [p2], #4
            sub r3, r6, r14
            lt r4, r14, r6
            mul r3, r3, r4
            add r14, r14, r3
            add r13, r13, #-1
            jnz r13, #score

            movxm p2, #{{scratch}}        // weights, and in r15 their sum
            mov r15, #0
            mov r13, r12
weight:     lda r6, [p2]
            sub r6, r14, r6
            mov r3, #255
            lt r7, r6, r3                 // further below the top than that, it is 0
            and r6, r6, r3
            mov r3, #15
            and r4, r6, r3
            mov r3, #32
            sub r4, r3, r4
            mov r3, #-4
            lshl r6, r6, r3
            mov r3, #10
            sub r6, r3, r6
            lshl r4, r4, r6
            mul r4, r4, r7
            st r4, [p2], #4
            add r15, r15, r4
            add r13, r13, #-1
            jnz r13, #weight

            movxm p2, #{{scratch}}        // 256 * weight / sum, a bit at a time
            mov r13, r12
share:      lda r6, [p2]
            mov r7, #0
            mov r5, #9
bit:        ge r4, r6, r15
            add r7, r7, r7
            add r7, r7, r4
            mul r4, r4, r15
            sub r6, r6, r4
            add r6, r6, r6
            add r5, r5, #-1
            jnz r5, #bit
            st r7, [p2], #4
            add r13, r13, #-1
            jnz r13, #share

            movxm p3, #{{output}}         // the weighted sum of V
            movxm r8, #{{second}}
            movxm r3, #{key_bytes}
            add r8, r8, r3
            movxm r9, #{head_dim}
            mov r16, r9
element:    movxm p2, #{{scratch}}
            mov r7, r8
            mov r6, #0
            mov r13, r12
value:      mov p1, r7
            lda.s8 r3, [p1]
            lda r4, [p2], #4
            mul r3, r3, r4
            add r6, r6, r3
            add r7, r7, r16
            add r13, r13, #-1
            jnz r13, #value
            st r6, [p3], #4
            add r8, r8, #1
            add r9, r9, #-1
            jnz r9, #element

            rel #{{output_full}}, r1
            rel #{{first_empty}}, r1
            lt r3, r12, r2
            jnz r3, #token
            add r11, r11, #-1
            jnz r11, #head
            rel #{{second_empty}}, r1
            add r10, r10, #-1
            jnz r10, #group
)";

constexpr std::string_view kDecodeBody = R"(
            movxm r10, #{layer_rows}
            jz r2, #vector
            movxm r10, #{lm_head_rows}
vector:     mov r11, r10
            acq #{{second_full}}, r0
row:        acq #{{first_full}}, r0
            movxm p0, #{{first}}
            movxm p1, #{{second}}
            movxm r5, #{hidden}
            jl #dot
            rel #{{first_empty}}, r1
            acq #{{output_empty}}, r0
            movxm p0, #{{output}}
            st r6, [p0]
            rel #{{output_full}}, r1
            add r10, r10, #-1
            jnz r10, #row
            acq #{{output_empty}}, r0     // the count of rows ends the output
            st r11, [p0]
            rel #{{output_full}}, r1
            rel #{{second_empty}}, r1
)";

uint32_t key_bytes(const AttentionShape& shape) { return kMaxComputedTokens * shape.head_dim; }

/// For the last of the tokens whose keys are given.
std::vector<int32_t> attention_shares(ByteView query, ByteView keys) {
  std::vector<int32_t> shares;
  for (size_t at = 0; at < keys.size(); at += query.size()) shares.push_back(dot_product(query, keys.substr(at)) >> 9);
  const int32_t top = std::ranges::max(shares);
  int32_t sum = 0;
  for (int32_t& share : shares) {
    const int32_t below = top - share;
    share = below < 255 ? ((32 - below % 16) << 10) >> (below / 16) : 0;
    sum += share;
  }
  for (int32_t& share : shares) share = 256 * share / std::max(sum, 1);
  return shares;
}

uint64_t rows_of(const ModelShape& shape, MatrixPhase phase) {
  if (phase == MatrixPhase::LmHead) return shape.vocab;
  return (shape.heads + uint64_t{2} * shape.kv_heads) * shape.head_dim + shape.intermediate;
}

}  // namespace

Result<> validate_computed_attention(const AttentionShape& shape) {
  TRY(validate_heads(shape));
  if (shape.tokens == 0 || shape.tokens > kMaxComputedTokens)
    return fail("with --compute, tokens must be from 1 to {}", kMaxComputedTokens);
  if (uint64_t{shape.heads} * shape.head_dim * shape.tokens * (shape.tokens + 1) > kMaxProducts)
    return fail("with --compute this would run too long for the driver's timeout; use fewer heads or tokens");
  return {};
}

Bytes computed_attention_pdi(const AttentionShape& built) {
  using fmt::arg;
  const std::string body = fmt::format(fmt::runtime(kAttentionBody), arg("kv_heads", built.kv_heads),
                                       arg("ratio", built.heads / built.kv_heads), arg("head_dim", built.head_dim),
                                       arg("key_bytes", key_bytes(built)));
  return scalar_pdi({4 * built.head_dim, built.head_dim, 2 * key_bytes(built)}, body, *built.array);
}

ScalarSizes computed_attention_sizes(const AttentionShape& shape) {
  const uint32_t elements = shape.heads * shape.tokens * shape.head_dim;
  return {4 * elements, elements, shape.kv_heads * 2 * key_bytes(shape)};
}

Bytes computed_attention_reference(const AttentionShape& shape, ByteView query, ByteView key_value) {
  const size_t size = shape.head_dim;
  Bytes output;
  for (size_t row = 0; row < size_t{shape.heads} * shape.tokens; ++row) {
    const size_t group = row / shape.tokens / (shape.heads / shape.kv_heads);
    const ByteView keys = key_value.substr(2 * group * key_bytes(shape), (row % shape.tokens + 1) * size);
    const ByteView values = key_value.substr((2 * group + 1) * key_bytes(shape));
    const std::vector<int32_t> shares = attention_shares(query.substr(row * size, size), keys);
    for (size_t element = 0; element < size; ++element) {
      int32_t sum = 0;
      for (size_t token = 0; token < shares.size(); ++token)
        sum += shares[token] * load<int8_t>(values, token * size + element);
      output += bytes_of(sum);
    }
  }
  return output;
}

ModelShape small_model() { return {{.heads = 4, .kv_heads = 2, .head_dim = 64}, 64, 128, 256}; }

Result<> validate_computed_decode(const ModelShape& shape) {
  constexpr uint32_t kMaxSteps = 64;
  TRY(validate_heads(shape));
  if (shape.hidden == 0 || shape.hidden % 4 != 0 || shape.hidden > kMaxScalarBlockBytes)
    return fail("with --compute, hidden must be a multiple of 4, up to {}", kMaxScalarBlockBytes);
  if (shape.vocab == 0 || shape.intermediate == 0) return fail("vocab and intermediate must each be at least 1");
  if (std::min(shape.layers, shape.tokens) == 0 || std::max(shape.layers, shape.tokens) > kMaxSteps)
    return fail("with --compute, layers and tokens must each be from 1 to {}", kMaxSteps);
  // A token's layers are one job.
  const uint64_t rows =
      std::max(shape.layers * rows_of(shape, MatrixPhase::Layer), rows_of(shape, MatrixPhase::LmHead));
  if (rows * std::max(shape.hidden, 64U) > kMaxProducts)
    return fail("with --compute this would run too long for the driver's timeout; use a smaller model");
  return {};
}

Bytes computed_decode_pdi(const ModelShape& built) {
  using fmt::arg;
  const std::string body = fmt::format(fmt::runtime(kDecodeBody), arg("layer_rows", rows_of(built, MatrixPhase::Layer)),
                                       arg("lm_head_rows", built.vocab), arg("hidden", built.hidden));
  return scalar_pdi({4, built.hidden, built.hidden}, body, *built.array);
}

ScalarSizes computed_decode_sizes(const ModelShape& shape, MatrixPhase phase) {
  const uint32_t rows = low_word(rows_of(shape, phase));
  return {4 * (rows + 1), rows * shape.hidden, shape.hidden};
}

Bytes matrix_vector_reference(ByteView matrix, ByteView vector) {
  Bytes output;
  for (size_t at = 0; at < matrix.size(); at += vector.size())
    output += bytes_of(dot_product(vector, matrix.substr(at)));
  return output + pack_words({low_word(matrix.size() / vector.size())});
}

}  // namespace xdna
