#include "kernels/attention.h"

#include "kernels/program.h"

namespace xdna {
namespace {

constexpr uint32_t kBlockTokens = 32;
constexpr uint32_t kMaxHeads = 256, kMaxTokens = 32768;
constexpr uint64_t kMaxBufferBytes = 1024 * kMiB;

/// How a shape lies on the array.
struct Layout {
  explicit Layout(const AttentionShape& shape)
      : ratio(shape.heads / shape.kv_heads),
        row_bytes(2 * shape.head_dim),
        tokens(low_word(round_up(shape.tokens, kBlockTokens))),
        columns(shape.array->usable_columns()),
        width(columns) {
    while (ratio % width != 0) --width;
  }

  [[nodiscard]] uint32_t groups() const { return columns / width; }
  /// A group wider than the array gives each column several heads.
  [[nodiscard]] uint32_t column_heads() const { return ratio / width; }
  /// K/V enters at a group's last column, and is broadcast west.
  [[nodiscard]] uint32_t entry_column(uint32_t group) const { return (group + 1) * width - 1; }
  [[nodiscard]] uint32_t query_block() const { return kBlockTokens * column_heads() * row_bytes; }
  [[nodiscard]] uint32_t key_value_block() const { return kBlockTokens * 2 * row_bytes; }
  [[nodiscard]] uint64_t column_output() const { return uint64_t{tokens} * (column_heads() + 2) * row_bytes; }

  uint32_t ratio, row_bytes, tokens, columns;
  uint32_t width;  // the columns of one group
};

void build_memory_tile(DesignBuilder& design, uint8_t column, const Layout& layout) {
  enum Locks : uint8_t { kQueryFree, kQueryFull, kKeyValueFree, kKeyValueFull };
  const TileId tile{column, 1};
  design.set_lock(tile, kQueryFree, 2);
  design.set_lock(tile, kKeyValueFree, 2);
  std::vector<Descriptor> query_in;
  std::vector<Descriptor> key_value_in;
  std::vector<Descriptor> out;
  for (uint32_t half = 0; half < 2; ++half) {
    const uint32_t query_at = half * (layout.query_block() + layout.key_value_block());
    const uint32_t key_value_at = query_at + layout.query_block();
    query_in.push_back(locked_block(query_at, layout.query_block(), kQueryFree, kQueryFull));
    key_value_in.push_back(locked_block(key_value_at, layout.key_value_block(), kKeyValueFree, kKeyValueFull));
    out.push_back(locked_block(query_at, layout.query_block(), kQueryFull, kQueryFree));
    out.push_back(locked_block(key_value_at, layout.key_value_block(), kKeyValueFull, kKeyValueFree));
  }
  design.ring({tile, Direction::S2mm, 0}, 0, query_in);
  design.ring({tile, Direction::S2mm, 1}, 24, key_value_in);
  design.ring({tile, Direction::Mm2s, 0}, 2, out);
  design.connect(tile, {Side::South, 0}, {Side::Dma, 0});
  design.connect(tile, {Side::South, 1}, {Side::Dma, 1});
  design.connect(tile, {Side::Dma, 0}, {Side::South, 0});
}

void build_shim(DesignBuilder& design, uint8_t column, const Layout& layout) {
  const TileId shim{column, 0};
  design.route_tokens(column);
  design.connect(shim, design.attach(shim_input(column, 0)), {Side::North, 0});
  design.connect(shim, {Side::North, 0}, design.attach(shim_output(column)));
  const bool is_entry = column == layout.entry_column(column / layout.width);
  const Port key_value = is_entry ? design.attach(shim_input(column, 1)) : Port{Side::East, 0};
  design.connect(shim, key_value, {Side::North, 1});
  if (column % layout.width != 0) design.connect(shim, key_value, {Side::West, 0});
}

/// For every token, `rows` rows that lie `row_step` rows apart in a record of `record_rows`.
Descriptor gather(const Layout& layout, uint32_t rows, uint32_t row_step, uint32_t record_rows) {
  const uint32_t row_words = layout.row_bytes / 4;
  return {.length = layout.tokens * rows * row_words,
          .wrap = {row_words, rows, 0},
          .step = {1, row_step * row_words, record_rows * row_words, 1}};
}

}  // namespace

Result<> validate_heads(const AttentionShape& shape) {
  if (shape.heads == 0 || shape.heads > kMaxHeads) return fail("heads must be from 1 to {}", kMaxHeads);
  if (shape.kv_heads == 0 || shape.heads % shape.kv_heads != 0) {
    return fail("kv-heads must divide heads, and {} does not divide {}", shape.kv_heads, shape.heads);
  }
  if (shape.head_dim != 64 && shape.head_dim != 96 && shape.head_dim != 128 && shape.head_dim != 256) {
    return fail("head-dim must be 64, 96, 128 or 256");
  }
  return {};
}

Result<> validate(const AttentionShape& shape) {
  TRY(validate_heads(shape));
  if (shape.tokens == 0 || shape.tokens > kMaxTokens) return fail("tokens must be from 1 to {}", kMaxTokens);
  const Layout layout(shape);
  if (2 * (layout.query_block() + layout.key_value_block()) > kMemoryTileBytes) {
    return fail("GQA ratio {} puts {} heads in each column, which do not fit its memory tile; use more kv-heads",
                layout.ratio, layout.column_heads());
  }
  if (attention_buffer_bytes(shape)[kOutput] > kMaxBufferBytes) {
    return fail("this shape needs a buffer of more than {} MiB; use fewer tokens", kMaxBufferBytes / kMiB);
  }
  return {};
}

Bytes attention_pdi(const AttentionShape& built) {
  const Layout layout(built);
  DesignBuilder design;
  for (uint32_t column = 0; column < layout.groups() * layout.width; ++column) {
    build_memory_tile(design, static_cast<uint8_t>(column), layout);
    build_shim(design, static_cast<uint8_t>(column), layout);
  }
  return design.pdi();
}

Bytes attention_stream(const AttentionShape& shape) {
  const Layout layout(shape);
  TxnWriter stream;
  for (uint32_t first = 0; first < shape.kv_heads; first += layout.groups()) {
    std::vector<ChannelId> outputs;
    std::vector<ChannelId> inputs;
    for (uint32_t group = 0; group < layout.groups() && first + group < shape.kv_heads; ++group) {
      const uint64_t kv_head = first + group;
      for (uint32_t lane = 0; lane < layout.width; ++lane) {
        const uint32_t column = group * layout.width + lane;
        const uint64_t slot = kv_head * layout.width + lane;
        outputs.push_back(shim_output(column));
        queue_transfer(stream, {outputs.back(),
                                0,
                                kOutput,
                                slot * layout.column_output(),
                                {.length = low_word(layout.column_output() / 4)}});
        queue_transfer(stream, {shim_input(column, 0), 1, kQuery, slot * layout.column_heads() * layout.row_bytes,
                                gather(layout, layout.column_heads(), 1, shape.heads), false});
      }
      inputs.push_back(shim_input(layout.entry_column(group), 1));
      queue_transfer(stream, {inputs.back(), 2, kKeyValue, kv_head * layout.row_bytes,
                              gather(layout, 2, shape.kv_heads, 2 * shape.kv_heads)});
    }
    for (const ChannelId channel : inputs) stream.wait_for_token(channel);
    for (const ChannelId channel : outputs) stream.wait_for_token(channel);
  }
  return stream.finish(*shape.array);
}

std::array<uint64_t, 3> attention_buffer_bytes(const AttentionShape& shape) {
  const Layout layout(shape);
  const uint64_t head_bytes = uint64_t{layout.tokens} * layout.row_bytes;
  return {layout.column_output() * layout.width * shape.kv_heads, head_bytes * shape.heads,
          head_bytes * 2 * shape.kv_heads};
}

Bytes attention_reference(const AttentionShape& shape, ByteView query, ByteView key_value) {
  const Layout layout(shape);
  const uint64_t row = layout.row_bytes;
  Bytes output;
  for (uint64_t head = 0; head < shape.heads; head += layout.column_heads()) {
    for (uint64_t block = 0; block < layout.tokens; block += kBlockTokens) {
      for (uint64_t token = block; token < block + kBlockTokens; ++token) {
        output += query.substr((token * shape.heads + head) * row, layout.column_heads() * row);
      }
      for (uint64_t half = 2 * block; half < 2 * (block + kBlockTokens); ++half) {
        output += key_value.substr((half * shape.kv_heads + head / layout.ratio) * row, row);
      }
    }
  }
  return output;
}

}  // namespace xdna
