#include "kernels/decode.h"

#include "kernels/program.h"

namespace xdna {
namespace {

constexpr uint32_t kBlockBytes = 1024, kIntermediateBlock = 512;
/// Every transfer through a gate starts with this much, so that twice the built size is not two good transfers.
constexpr uint32_t kLeadBytes = 64;
/// Each token reads its weights this much further on, so that no two move the same bytes.
constexpr uint32_t kTokenShift = 4;
constexpr uint32_t kMaxLayers = 256, kMaxDecodeTokens = 4096;

enum Gate : uint8_t { kHidden, kProjections, kCache, kMlp, kLmHead };
enum Argument : uint8_t { kOut, kWeights, kKeysValues };

/// The bytes that each gate takes at a time.
struct Gates {
  explicit Gates(const ModelShape& shape)
      : hidden(kLeadBytes + 2ULL * shape.hidden),
        query(kLeadBytes + 2ULL * shape.heads * shape.head_dim),
        key_value(4ULL * shape.kv_heads * shape.head_dim),
        mlp(kLeadBytes + kBlockBytes * divide_up(shape.intermediate, kIntermediateBlock)),
        lm_head(kLeadBytes + kBlockBytes * divide_up(shape.vocab, shape.hidden)) {}

  [[nodiscard]] std::array<uint64_t, 5> in_order() const {
    return {hidden, query + key_value, key_value, mlp, lm_head};
  }
  /// A layer's weights are hidden, Q, K/V and MLP; its output is hidden, Q, MLP and then the cache.
  [[nodiscard]] uint64_t fixed_output() const { return hidden + query + mlp; }

  uint64_t hidden, query, key_value, mlp, lm_head;
};

/// Each gate has a column. Where there are too few, the rest use the second channels of the first ones.
struct Site {
  Site(uint32_t gate, const hardware::Array& array)
      : column(static_cast<uint8_t>(gate % array.usable_columns())),
        lane(static_cast<uint8_t>(gate / array.usable_columns())) {}
  uint8_t column, lane;
};

void build_gate(DesignBuilder& design, Site site, uint32_t bytes) {
  constexpr uint32_t kFirstOddDescriptor = 24;  // a memory tile's odd channels can use only those from here on
  const auto [column, lane] = site;
  const TileId shim{column, 0};
  const TileId tile{column, 1};
  if (lane == 0) design.route_tokens(column);
  design.connect(shim, design.attach(shim_input(column, lane)), {Side::North, lane});
  design.connect(shim, {Side::North, lane}, design.attach(shim_output(column, lane)));
  design.connect(tile, {Side::South, lane}, {Side::Dma, lane});
  design.connect(tile, {Side::Dma, lane}, {Side::South, lane});
  const uint32_t address = lane == 0 ? 0 : kMemoryTileBytes - bytes;
  const uint32_t empty = 2U * lane;
  const uint32_t full = empty + 1;
  design.set_lock(tile, empty, 1);
  design.ring({tile, Direction::S2mm, lane}, lane * kFirstOddDescriptor, {locked_block(address, bytes, empty, full)});
  design.ring({tile, Direction::Mm2s, lane}, lane * kFirstOddDescriptor + 1,
              {locked_block(address, bytes, full, empty)});
}

struct Place {
  uint32_t argument;
  uint64_t offset, bytes;
};

/// Sends one range through a gate into one or more, and waits for them.
void pass(TxnWriter& stream, Site site, Place from, std::initializer_list<Place> to) {
  const ChannelId output = shim_output(site.column, site.lane);
  uint32_t descriptor = 1;
  for (const Place& place : to) {
    queue_transfer(stream, {output, descriptor++, place.argument, place.offset, {.length = low_word(place.bytes / 4)}});
  }
  queue_transfer(
      stream,
      {shim_input(site.column, site.lane), 0, from.argument, from.offset, {.length = low_word(from.bytes / 4)}, false});
  for (size_t i = 0; i < to.size(); ++i) stream.wait_for_token(output);
}

}  // namespace

Result<> validate_decode(const ModelShape& shape) {
  TRY(validate_heads(shape));
  if (shape.hidden == 0 || shape.hidden % 2 != 0) return fail("hidden must be even, and not 0");
  if (shape.intermediate == 0 || shape.vocab == 0) return fail("intermediate and vocab must not be 0");
  if (shape.layers == 0 || shape.layers > kMaxLayers) return fail("layers must be from 1 to {}", kMaxLayers);
  if (shape.tokens == 0 || shape.tokens > kMaxDecodeTokens)
    return fail("tokens must be from 1 to {} for decode", kMaxDecodeTokens);
  auto gates = Gates(shape).in_order();
  if (Site(kLmHead, *shape.array).lane != 0) gates[kLmHead] += gates[kHidden];  // they share a tile
  if (const auto* largest = std::ranges::max_element(gates); *largest >= kMemoryTileBytes) {
    constexpr std::array kNames{"hidden", "heads", "kv-heads", "intermediate", "vocab, for this hidden size,"};
    return fail("{} is too large: its blocks do not fit a memory tile",
                kNames[static_cast<size_t>(largest - gates.begin())]);
  }
  if (uint64_t{shape.layers} * shape.tokens * decode_buffer_bytes(shape).layer_output > 64 * kKiB * kMiB) {
    return fail("this would move more than 64 GiB; use fewer tokens or layers");
  }
  return {};
}

Bytes decode_pdi(const ModelShape& built) {
  DesignBuilder design;
  uint32_t gate = 0;
  for (const uint64_t bytes : Gates(built).in_order()) build_gate(design, {gate++, *built.array}, low_word(bytes));
  return design.pdi();
}

Bytes layer_stream(const ModelShape& shape, uint32_t position) {
  const Gates gates(shape);
  const uint64_t start = uint64_t{position} * kTokenShift;
  const uint64_t projections = gates.query + gates.key_value;
  const uint64_t cached = (position + 1) * gates.key_value;
  TxnWriter stream;
  pass(stream, {kHidden, *shape.array}, {kWeights, start, gates.hidden}, {{kOut, 0, gates.hidden}});
  pass(stream, {kProjections, *shape.array}, {kWeights, start + gates.hidden, projections},
       {{kOut, gates.hidden, gates.query}, {kKeysValues, position * gates.key_value, gates.key_value}});
  pass(stream, {kCache, *shape.array}, {kKeysValues, 0, cached}, {{kOut, gates.fixed_output(), cached}});
  pass(stream, {kMlp, *shape.array}, {kWeights, start + gates.hidden + projections, gates.mlp},
       {{kOut, gates.hidden + gates.query, gates.mlp}});
  return stream.finish(*shape.array);
}

Bytes lm_head_stream(const ModelShape& shape) {
  const uint64_t bytes = Gates(shape).lm_head;
  TxnWriter stream;
  pass(stream, {kLmHead, *shape.array}, {kWeights, 0, bytes}, {{kOut, 0, bytes}});
  return stream.finish(*shape.array);
}

DecodeSizes decode_buffer_bytes(const ModelShape& shape) {
  const Gates gates(shape);
  const uint64_t cache = shape.tokens * gates.key_value;
  return {gates.fixed_output() + cache, gates.fixed_output() + gates.key_value + uint64_t{shape.tokens} * kTokenShift,
          cache, gates.lm_head};
}

Bytes layer_reference(const ModelShape& shape, ByteView weights, uint32_t position) {
  const Gates gates(shape);
  const uint64_t key_value_at = gates.hidden + gates.query;
  const ByteView current = weights.substr(uint64_t{position} * kTokenShift);
  Bytes output(current.substr(0, key_value_at));
  output += current.substr(key_value_at + gates.key_value, gates.mlp);
  for (uint64_t token = 0; token <= position; ++token)
    output += weights.substr(token * kTokenShift + key_value_at, gates.key_value);
  output.resize(decode_buffer_bytes(shape).layer_output);
  return output;
}

}  // namespace xdna
