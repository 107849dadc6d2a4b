#include "flm/signature.h"

namespace xdna::flm {
namespace {

constexpr uint32_t kElementBytes = 2;

/// The size of the first descriptor of each ring that the design starts, or 0 where it starts none.
class Rings {
 public:
  explicit Rings(const ArrayState& state) : state_(state) {}

  [[nodiscard]] uint32_t in(uint8_t column, uint8_t row, uint8_t index) const {
    return bytes({{column, row}, Direction::S2mm, index});
  }
  [[nodiscard]] uint32_t out(uint8_t column, uint8_t row, uint8_t index) const {
    return bytes({{column, row}, Direction::Mm2s, index});
  }

 private:
  [[nodiscard]] uint32_t bytes(ChannelId id) const {
    const Channel& channel = state_.channel(id);
    if (channel.tasks.empty() || !channel.tasks.front().endless) return 0;
    return 4 * decode_descriptor(kind_of(id.tile), state_.tile(id.tile).descriptors[channel.tasks.front().first].words)
                   .length;
  }

  const ArrayState& state_;
};

/// The sizes that every layout holds somewhere: the hidden vector, the MLP's vector, Q with K and V, and Q alone.
std::optional<Shape> shape_of(uint32_t hidden, uint32_t intermediate, uint32_t projections, uint32_t query) {
  if (hidden == 0 || intermediate == 0 || query == 0 || projections <= query) return std::nullopt;
  return Shape{.hidden = hidden / kElementBytes,
               .intermediate = intermediate / kElementBytes,
               .query_width = query / kElementBytes,
               .key_value_width = (projections - query) / 2 / kElementBytes};
}

/// The lm_head's loop bound is an immediate in one instruction of core (2,2).
constexpr uint32_t kInstruction = register_address({2, 2}, 0x20ABC), kOpcodeBits = 0xD07DD;

std::optional<uint32_t> vocabulary_blocks(const Pdi& design) {
  for (const Op& op : design.ops) {
    if (op.kind != OpKind::BlockWrite || !holds(op.data, kInstruction - op.address, 4)) continue;
    const uint32_t word = u32(op.data, kInstruction - op.address);
    if (bits(word, 20, 0) == kOpcodeBits) return bits(word, 31, 21) + 1;
  }
  return std::nullopt;
}

/// Weights enter at columns 0, 1, 6 and 7, and the results of eight cores leave in 516-byte packets.
bool has_outer_weights(const Rings& rings, uint32_t block_bytes) {
  return rings.in(0, 1, 4) == block_bytes && rings.in(1, 1, 4) == block_bytes && rings.in(6, 1, 4) == block_bytes &&
         rings.in(7, 1, 4) == block_bytes && rings.out(0, 1, 4) == 516 && rings.in(1, 1, 0) == 516;
}

/// A tile that takes a vector and sends it on behind a packet header.
bool passes_vector(const Rings& rings, uint8_t column, uint8_t row) {
  return rings.in(column, row, 0) != 0 && rings.out(column, row, 0) == rings.in(column, row, 0) + 4;
}

std::optional<LayerSignature> llama_layout(const Rings& rings, const Pdi& design) {
  if (!has_outer_weights(rings, 10240) || !passes_vector(rings, 2, 2)) return std::nullopt;
  auto shape = shape_of(rings.in(2, 2, 0), rings.in(5, 1, 0), rings.in(2, 3, 0), rings.out(5, 1, 5));
  if (!shape || shape->key_value_width != rings.in(3, 1, 0) / 16) return std::nullopt;
  shape->head_dim = head_dim_of_rotary_bytes(rings.in(2, 3, 1));
  if (!shape->head_dim) return std::nullopt;
  shape->vocabulary_blocks = vocabulary_blocks(design);
  const bool has_norms = rings.in(2, 3, 1) > kElementBytes * shape->head_dim.value_or(0);
  return LayerSignature{has_norms ? "Qwen3" : "Llama", *shape, 1, true, rings.in(2, 3, 1)};
}

std::optional<LayerSignature> qwen35_layout(const Rings& rings) {
  // The mixture-of-experts variant has a router on (5,4), and an MLP that we cannot read.
  if (!has_outer_weights(rings, 1024) || !passes_vector(rings, 2, 2)) return std::nullopt;
  auto shape = shape_of(rings.in(2, 2, 0), rings.out(5, 5, 0), rings.in(2, 3, 0), rings.in(2, 4, 0));
  if (!shape) return std::nullopt;
  if (rings.in(5, 4, 0) != 0) shape->intermediate.reset();
  return LayerSignature{"Qwen3.5", *shape};
}

std::optional<LayerSignature> gemma4_layout(const Rings& rings) {
  if (!has_outer_weights(rings, 10240) || !passes_vector(rings, 3, 2) || rings.in(3, 2, 1) == 0) return std::nullopt;
  return LayerSignature{
      "Gemma4", {.hidden = rings.in(3, 2, 0) / kElementBytes, .intermediate = rings.in(3, 2, 1) / kElementBytes}};
}

/// Weights enter at columns 2 to 5. The families differ in what surrounds the projection tile.
std::optional<LayerSignature> inner_weights_layout(const Rings& rings) {
  const uint32_t block = rings.in(2, 1, 4);
  // Each of those tiles joins the results of four cores, the first behind a packet header.
  const uint32_t result = rings.in(2, 1, 1);
  if (rings.in(2, 1, 0) != result + 4 || rings.out(2, 1, 4) != 4 * result + 4) return std::nullopt;
  if (block == 0 || rings.in(3, 1, 4) != block || rings.in(4, 1, 4) != block || rings.in(5, 1, 4) != block ||
      rings.in(6, 1, 0) != rings.out(6, 1, 0)) {
    return std::nullopt;
  }
  if (rings.in(6, 4, 0) != 0 && rings.in(1, 2, 1) != 0)
    return LayerSignature{"GPT-OSS", {.hidden = rings.in(1, 2, 1) / kElementBytes}};
  const uint8_t row = rings.in(1, 4, 0) != 0 ? 4 : 3;
  auto shape = shape_of(rings.in(1, 2, 0), rings.in(6, 1, 0), rings.in(1, row, 0), rings.out(1, row, 0));
  if (!passes_vector(rings, 1, 2) || !shape) return std::nullopt;
  if (row == 3) return LayerSignature{"Qwen2.5", *shape, 512};
  return LayerSignature{rings.out(1, 3, 1) != 0 ? "LFM2" : "Gemma3", *shape};
}

std::optional<AttentionSignature> attention_layout(const Rings& rings, const ArrayState& state) {
  const uint32_t block = rings.in(0, 1, 0);
  uint32_t entries = 0;
  for (uint8_t column = 0; column < kColumns; ++column) {
    const bool takes_query = column % 2 == 0;
    if (block == 0 || rings.in(column, 1, 0) != (takes_query ? block : 2 * block) || rings.out(column, 1, 5) != block ||
        rings.in(column, 2, 0) != block / 2) {
      return std::nullopt;
    }
    if (!takes_query && !state.switches.trace(shim_input(column, 0), std::nullopt).ends_nowhere())
      entries |= 1U << column;
  }
  const auto ratio = ratio_of_entry_columns(entries);
  return ratio ? std::optional(AttentionSignature{*ratio}) : std::nullopt;
}

}  // namespace

void write_vocabulary(const Signature& signature, CdoWriter& design) {
  if (const auto blocks = signature.layer ? signature.layer->shape.vocabulary_blocks : std::nullopt)
    design.block_write(kInstruction, pack_words({kOpcodeBits | (*blocks - 1) << 21}));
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
  for (const auto& layer :
       {llama_layout(rings, design), qwen35_layout(rings), gemma4_layout(rings), inner_weights_layout(rings)}) {
    if (layer) return {layer, std::nullopt};
  }
  return {std::nullopt, attention_layout(rings, loaded)};
}

}  // namespace xdna::flm
