// A ring is a chain of descriptors that the design starts and that never ends. Its size is that of one block of what a
// core takes or gives, so the rings show the model's dimensions. Every tile, channel and size here was read from the
// xclbins of ROCm/FastFlowLM v0.9.45; docs/flm-shapes.md says what each is known to mean.
#include "flm/signature.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace xdna::flm {
namespace {

/// Activations are bfloat16.
constexpr uint32_t kElementBytes = 2;
constexpr uint32_t kPacketHeaderBytes = 4;
constexpr uint8_t kMemoryRow = 1, kFirstCoreRow = 2;

constexpr ChannelId into(TileId tile, uint8_t index) { return {tile, Direction::S2mm, index}; }
constexpr ChannelId out_of(TileId tile, uint8_t index) { return {tile, Direction::Mm2s, index}; }

/// The size of the first descriptor of each ring that the design starts, or 0 where it starts none.
class Rings {
 public:
  explicit Rings(const ArrayState& state) : state_(state) {}

  [[nodiscard]] uint32_t bytes(ChannelId id) const {
    const Channel& channel = state_.channel(id);
    if (channel.tasks.empty() || !channel.tasks.front().endless) return 0;
    const auto& words = state_.tile(id.tile).descriptors[channel.tasks.front().first].words;
    return 4 * decode_descriptor(kind_of(id.tile), words).length;
  }
  [[nodiscard]] uint32_t elements(ChannelId id) const { return bytes(id) / kElementBytes; }
  [[nodiscard]] bool has(ChannelId id) const { return bytes(id) != 0; }

  /// Whether the tile takes a vector and sends it on behind a packet header.
  [[nodiscard]] bool passes_vector(TileId tile) const {
    return has(into(tile, 0)) && bytes(out_of(tile, 0)) == bytes(into(tile, 0)) + kPacketHeaderBytes;
  }

  /// Whether the memory tile of each of these columns takes weights in blocks of this size.
  [[nodiscard]] bool takes_weights(std::array<uint8_t, 4> columns, uint32_t block_bytes) const {
    return std::ranges::all_of(columns,
                               [&](uint8_t column) { return bytes(into({column, kMemoryRow}, 4)) == block_bytes; });
  }

 private:
  const ArrayState& state_;
};

/// The rings that carry the vectors which every dense layout has somewhere.
struct VectorRings {
  ChannelId hidden, intermediate;
  /// Q, K and V together; and Q alone.
  ChannelId projections, query;
};

std::optional<Shape> shape_of(const Rings& rings, const VectorRings& vectors) {
  const uint32_t projections = rings.elements(vectors.projections);
  const uint32_t query = rings.elements(vectors.query);
  if (!rings.has(vectors.hidden) || !rings.has(vectors.intermediate) || query == 0 || projections <= query)
    return std::nullopt;
  return Shape{.hidden = rings.elements(vectors.hidden),
               .intermediate = rings.elements(vectors.intermediate),
               .query_width = query,
               .key_value_width = (projections - query) / 2};
}

/// The lm_head's loop bound, less one, is the top 11 bits of one instruction of core (2,2).
constexpr uint32_t kLoopInstruction = register_address({2, 2}, 0x20ABC), kLoopOpcode = 0xD07DD, kLoopBoundShift = 21;

std::optional<uint32_t> vocabulary_blocks(const Pdi& design) {
  for (const Op& op : design.ops) {
    if (op.kind != OpKind::BlockWrite || !holds(op.data, kLoopInstruction - op.address, 4)) continue;
    const uint32_t word = u32(op.data, kLoopInstruction - op.address);
    if (bits(word, kLoopBoundShift - 1, 0) == kLoopOpcode) return bits(word, 31, kLoopBoundShift) + 1;
  }
  return std::nullopt;
}

constexpr uint32_t kDenseWeightBlockBytes = 10240;

/// Weights enter at the outer columns, and the results of eight cores leave in one packet.
bool has_outer_weights(const Rings& rings, uint32_t block_bytes) {
  constexpr uint32_t kResultBytes = 512 + kPacketHeaderBytes;
  return rings.takes_weights({0, 1, 6, 7}, block_bytes) && rings.bytes(out_of({0, kMemoryRow}, 4)) == kResultBytes &&
         rings.bytes(into({1, kMemoryRow}, 0)) == kResultBytes;
}

std::optional<LayerSignature> llama_layout(const Rings& rings, const Pdi& design) {
  constexpr TileId kNorm{2, 2}, kRotary{2, 3}, kKeyCache{3, 1}, kVectors{5, 1};
  constexpr uint32_t kCacheBlockTokens = 8;
  if (!has_outer_weights(rings, kDenseWeightBlockBytes) || !rings.passes_vector(kNorm)) return std::nullopt;
  auto shape = shape_of(rings, {.hidden = into(kNorm, 0),
                                .intermediate = into(kVectors, 0),
                                .projections = into(kRotary, 0),
                                .query = out_of(kVectors, 5)});
  if (!shape || shape->key_value_width != rings.elements(into(kKeyCache, 0)) / kCacheBlockTokens) return std::nullopt;
  const uint32_t rotary_bytes = rings.bytes(into(kRotary, 1));
  const auto head_dim = head_dim_of_rotary_bytes(rotary_bytes);
  if (!head_dim) return std::nullopt;
  shape->head_dim = head_dim;
  shape->vocabulary_blocks = vocabulary_blocks(design);
  const bool has_norms = rotary_bytes > kElementBytes * *head_dim;
  return LayerSignature{
      .family = has_norms ? "Qwen3" : "Llama", .shape = *shape, .llama_layout = true, .rotary_bytes = rotary_bytes};
}

std::optional<LayerSignature> qwen35_layout(const Rings& rings) {
  constexpr TileId kNorm{2, 2}, kRotary{2, 3}, kAttention{2, 4}, kRouter{5, 4}, kMlp{5, 5};
  constexpr uint32_t kWeightBlockBytes = 1024;
  if (!has_outer_weights(rings, kWeightBlockBytes) || !rings.passes_vector(kNorm)) return std::nullopt;
  auto shape = shape_of(rings, {.hidden = into(kNorm, 0),
                                .intermediate = out_of(kMlp, 0),
                                .projections = into(kRotary, 0),
                                .query = into(kAttention, 0)});
  if (!shape) return std::nullopt;
  // Only the mixture-of-experts variant has a router, and we cannot read its MLP.
  if (rings.has(into(kRouter, 0))) shape->intermediate.reset();
  return LayerSignature{.family = "Qwen3.5", .shape = *shape};
}

std::optional<LayerSignature> gemma4_layout(const Rings& rings) {
  constexpr TileId kNorm{3, 2};
  if (!has_outer_weights(rings, kDenseWeightBlockBytes) || !rings.passes_vector(kNorm)) return std::nullopt;
  return LayerSignature{
      .family = "Gemma4",
      .shape = {.hidden = rings.elements(into(kNorm, 0)), .intermediate = rings.elements(into(kNorm, 1))}};
}

/// Weights enter at the inner columns, each of which joins four cores' results, the first behind a packet header.
bool has_inner_weights(const Rings& rings) {
  constexpr TileId kFirst{2, kMemoryRow};
  const uint32_t block_bytes = rings.bytes(into(kFirst, 4));
  const uint32_t result_bytes = rings.bytes(into(kFirst, 1));
  return block_bytes != 0 && rings.takes_weights({2, 3, 4, 5}, block_bytes) &&
         rings.bytes(into(kFirst, 0)) == result_bytes + kPacketHeaderBytes &&
         rings.bytes(out_of(kFirst, 4)) == 4 * result_bytes + kPacketHeaderBytes;
}

/// These families differ in what surrounds the tile that takes Q, K and V.
std::optional<LayerSignature> inner_weights_layout(const Rings& rings) {
  constexpr TileId kNorm{1, 2}, kLower{1, 3}, kUpper{1, 4}, kMlp{6, 1}, kRouter{6, 4};
  if (!has_inner_weights(rings) || rings.bytes(into(kMlp, 0)) != rings.bytes(out_of(kMlp, 0))) return std::nullopt;
  if (rings.has(into(kRouter, 0)) && rings.has(into(kNorm, 1)))
    return LayerSignature{.family = "GPT-OSS", .shape = {.hidden = rings.elements(into(kNorm, 1))}};

  const TileId rotary = rings.has(into(kUpper, 0)) ? kUpper : kLower;
  const auto shape = shape_of(rings, {.hidden = into(kNorm, 0),
                                      .intermediate = into(kMlp, 0),
                                      .projections = into(rotary, 0),
                                      .query = out_of(rotary, 0)});
  if (!shape || !rings.passes_vector(kNorm)) return std::nullopt;
  if (rotary == kLower) return LayerSignature{.family = "Qwen2.5", .shape = *shape, .intermediate_step = 512};
  return LayerSignature{.family = rings.has(out_of(kLower, 1)) ? "LFM2" : "Gemma3", .shape = *shape};
}

/// A reading that agrees with the published config.json of the model that the design ships for.
struct ConfirmedReading {
  std::string_view family;
  Shape shape;
};

constexpr std::array<ConfirmedReading, 14> kConfirmedReadings{{
    {"Gemma3", {.hidden = 640, .intermediate = 2048, .query_width = 1024, .key_value_width = 256}},
    {"Gemma3", {.hidden = 1152, .intermediate = 6912, .query_width = 1024, .key_value_width = 256}},
    {"Gemma3", {.hidden = 2560, .intermediate = 10240, .query_width = 2048, .key_value_width = 1024}},
    {"Gemma4", {.hidden = 1536, .intermediate = 6144}},
    {"Gemma4", {.hidden = 2560, .intermediate = 10240}},
    {"GPT-OSS", {.hidden = 2880}},
    {"LFM2", {.hidden = 2048, .intermediate = 8192, .query_width = 2048, .key_value_width = 512}},
    {"LFM2", {.hidden = 2048, .intermediate = 10752, .query_width = 2048, .key_value_width = 512}},
    {"Qwen2.5", {.hidden = 2048, .intermediate = 11264, .query_width = 2048, .key_value_width = 256}},
    {"Qwen3.5", {.hidden = 1024, .intermediate = 3584, .query_width = 2048, .key_value_width = 512}},
    {"Qwen3.5", {.hidden = 2048, .intermediate = 6144, .query_width = 2048, .key_value_width = 512}},
    {"Qwen3.5", {.hidden = 2560, .intermediate = 9216, .query_width = 4096, .key_value_width = 1024}},
    {"Qwen3.5", {.hidden = 4096, .intermediate = 12288, .query_width = 4096, .key_value_width = 1024}},
    {"Qwen3.5", {.hidden = 2048, .query_width = 4096, .key_value_width = 512}},
}};

/// Only the Llama layout's rings have been compared with streams. The others' meaning is a guess, and can be wrong: up
/// to 0.9.44 the Llama, Phi and Qwen3 designs have the rings of Gemma3's or Qwen2.5's, some holding padded sizes.
bool is_confirmed(const LayerSignature& layer) {
  return std::ranges::any_of(kConfirmedReadings, [&](const ConfirmedReading& reading) {
    return reading.family == layer.family && reading.shape == layer.shape;
  });
}

/// Even columns take a block of Q, and odd ones a block each of K and V, of which only some come from their own shim.
std::optional<AttentionSignature> attention_layout(const Rings& rings, const ArrayState& state) {
  const uint32_t block_bytes = rings.bytes(into({0, kMemoryRow}, 0));
  if (block_bytes == 0) return std::nullopt;
  uint32_t entry_columns = 0;
  for (uint8_t column = 0; column < kColumns; ++column) {
    const TileId memory{column, kMemoryRow};
    const bool takes_query = column % 2 == 0;
    const uint32_t blocks_in = takes_query ? 1 : 2;
    if (rings.bytes(into(memory, 0)) != blocks_in * block_bytes || rings.bytes(out_of(memory, 5)) != block_bytes ||
        rings.bytes(into({column, kFirstCoreRow}, 0)) != block_bytes / 2) {
      return std::nullopt;
    }
    if (!takes_query && !state.switches.trace(shim_input(column, 0), std::nullopt).ends_nowhere())
      entry_columns |= 1U << column;
  }
  const auto ratio = ratio_of_entry_columns(entry_columns);
  if (!ratio) return std::nullopt;
  return AttentionSignature{*ratio};
}

}  // namespace

void write_vocabulary(const Signature& signature, CdoWriter& design) {
  if (!signature.layer) return;
  if (const auto blocks = signature.layer->shape.vocabulary_blocks)
    design.block_write(kLoopInstruction, pack_words({kLoopOpcode | (*blocks - 1) << kLoopBoundShift}));
}

std::optional<uint32_t> ratio_of_entry_columns(uint32_t columns) {
  switch (columns) {
    case 1U << 3 | 1U << 7: return 2;
    case 1U << 1 | 1U << 7: return 3;
    case 1U << 3: return 4;
    default: return std::nullopt;
  }
}

std::optional<uint32_t> head_dim_of_rotary_bytes(uint64_t bytes) {
  for (const uint32_t head_dim : {64U, 128U}) {
    // Qwen3 sends the weights of its Q and K norms along with the table.
    if (bytes == uint64_t{kElementBytes} * head_dim || bytes == uint64_t{3} * kElementBytes * head_dim) return head_dim;
  }
  return std::nullopt;
}

Signature read_signature(const Pdi& design, const ArrayState& loaded) {
  if (!loaded.has_cores()) return {};
  const Rings rings(loaded);
  if (auto layer = llama_layout(rings, design)) return {.layer = std::move(layer)};
  for (const auto& guess : {qwen35_layout(rings), gemma4_layout(rings), inner_weights_layout(rings)}) {
    if (guess && is_confirmed(*guess)) return {.layer = guess};
  }
  return {.attention = attention_layout(rings, loaded)};
}

}  // namespace xdna::flm
