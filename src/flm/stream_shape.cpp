#include "flm/stream_shape.h"

#include <span>

namespace xdna::flm {
namespace {

// In the Llama layout eight channels carry the weights, at 5 bits each. A task brings one channel 64 rows of a matrix.
constexpr ChannelId kWeights = shim_input(0, 0), kVectorIn = shim_input(2, 0);
constexpr ChannelId kLayerOut = shim_output(2, 1), kLogitsOut = shim_output(3, 1);
constexpr uint64_t kRowsPerRound = 512, kTaskBytesPerColumn = 40;

uint64_t weight_bytes(uint64_t rows, uint64_t columns) { return rows * columns * kTaskBytesPerColumn / kRowsPerRound; }

uint32_t entry_columns(const Traffic& stream) {
  uint32_t columns = 0;
  for (uint32_t column = 1; column < kColumns; column += 2)
    columns |= stream.of(shim_input(column, 0)).bytes != 0 ? 1U << column : 0;
  return columns;
}

/// Takes the last matrix off a list of weight tasks, and returns its width.
std::optional<uint32_t> take_matrix(std::span<const QueuedTask>& tasks, uint64_t rows) {
  const uint64_t count = rows / kRowsPerRound;
  if (count == 0 || rows % kRowsPerRound != 0 || count > tasks.size()) return std::nullopt;
  const uint64_t bytes = tasks.back().bytes;
  if (!std::ranges::all_of(tasks.last(count), [&](const QueuedTask& task) { return task.bytes == bytes; }))
    return std::nullopt;
  tasks = tasks.first(tasks.size() - count);
  return low_word(bytes / kTaskBytesPerColumn);
}

/// A layer sends four matrices: QKV, output, up with gate, and down. Read backwards, each gives the next one's height.
Shape layer_shape(const Traffic& stream) {
  const uint32_t hidden = low_word(stream.of(kLayerOut).bytes / 2);
  Shape shape{.hidden = hidden, .head_dim = head_dim_of_rotary_bytes(stream.of(kVectorIn).tasks.back().bytes)};
  std::span<const QueuedTask> tasks = stream.of(kWeights).tasks;
  shape.intermediate = take_matrix(tasks, hidden);
  if (!shape.intermediate || take_matrix(tasks, uint64_t{2} * *shape.intermediate) != hidden) return shape;
  const auto query_width = take_matrix(tasks, hidden);
  const uint64_t rows = tasks.size() * kRowsPerRound;
  if (!query_width || rows <= *query_width || take_matrix(tasks, rows) != hidden) return shape;
  shape.query_width = query_width;
  shape.key_value_width = (rows - *query_width) / 2;
  return shape;
}

void compare_size(WrongWeights& wrong, const char* key, std::optional<uint32_t> asked, std::optional<uint32_t> built) {
  if (asked && built && asked != built) wrong.sizes.push_back({.key = key, .asked = *asked, .built = *built});
}

std::optional<Mismatch> mismatch_of(const WrongWeights& wrong) {
  if (wrong.weights_differ()) {
    Mismatch mismatch{
        .difference = wrong, .channel = kWeights, .bytes_sent = wrong.bytes, .bytes_expected = wrong.built_bytes};
    for (const WrongSize& size : wrong.sizes) mismatch.keys.push_back(size.key);
    if (wrong.vocabulary) mismatch.keys.emplace_back("vocab_size");
    return mismatch;
  }
  if (!wrong.rotary) return std::nullopt;
  return Mismatch{.difference = wrong,
                  .keys = {"model_type"},
                  .channel = kVectorIn,
                  .bytes_sent = wrong.rotary->bytes,
                  .bytes_expected = wrong.rotary->built_bytes};
}

/// An lm_head has a whole number of blocks, each of `hidden` logits.
Vocabulary vocabulary_of(uint64_t logits, uint64_t hidden) {
  return {.least = logits - std::min(logits, hidden) + 1, .most = logits, .blocks = logits / hidden};
}

std::optional<uint32_t> heads(std::optional<uint32_t> width, std::optional<uint32_t> head_dim) {
  return width && head_dim ? std::optional(*width / *head_dim) : std::nullopt;
}

std::optional<Mismatch> compare_layer(const LayerSignature& design, const Traffic& stream) {
  const Shape& built = design.shape;
  const Shape asked = layer_shape(stream);
  WrongWeights wrong{.bytes = stream.of(kWeights).bytes};
  compare_size(wrong, "hidden_size", asked.hidden, built.hidden);
  compare_size(wrong, "intermediate_size", asked.intermediate, built.intermediate);
  compare_size(wrong, "num_attention_heads", heads(asked.query_width, asked.head_dim),
               heads(built.query_width, built.head_dim));
  compare_size(wrong, "num_key_value_heads", heads(asked.key_value_width, asked.head_dim),
               heads(built.key_value_width, built.head_dim));
  compare_size(wrong, "head_dim", asked.head_dim, built.head_dim);
  const uint64_t rows = 2ULL * built.query_width.value_or(0) + 2ULL * built.key_value_width.value_or(0) +
                        3ULL * built.intermediate.value_or(0);
  wrong.built_bytes = weight_bytes(rows, built.hidden.value_or(0));

  const uint64_t rotary_bytes = stream.of(kVectorIn).tasks.back().bytes;
  if (asked.head_dim && asked.head_dim == built.head_dim && rotary_bytes != design.rotary_bytes)
    wrong.rotary = {.bytes = rotary_bytes, .built_bytes = design.rotary_bytes};
  return mismatch_of(wrong);
}

std::optional<Mismatch> compare_lm_head(const Shape& built, const Traffic& stream) {
  const uint64_t hidden = stream.of(kVectorIn).bytes / 2;
  const uint64_t built_hidden = built.hidden.value_or(0);
  const uint64_t most = stream.of(kLogitsOut).bytes / 2;
  const uint64_t built_most = built.vocabulary_blocks.value_or(0) * built_hidden;
  WrongWeights wrong{.bytes = stream.of(kWeights).bytes};
  compare_size(wrong, "hidden_size", low_word(hidden), built.hidden);
  wrong.built_bytes = built_most != 0 ? weight_bytes(built_most, built_hidden) : wrong.bytes;
  // Each side covers the vocabularies that round up to its blocks; they differ if no size is in both.
  if (built_most != 0 && hidden != 0 && (most + built_hidden <= built_most || built_most + hidden <= most))
    wrong.vocabulary = {.asked = vocabulary_of(most, hidden), .built = vocabulary_of(built_most, built_hidden)};
  return mismatch_of(wrong);
}

}  // namespace

Phase phase_of(const Signature& design, const Traffic& stream) {
  if (design.attention) return Phase::Attention;
  if (!design.layer || !design.layer->llama_layout || stream.of(kWeights).bytes == 0) return Phase::Unknown;
  const size_t vectors = stream.of(kVectorIn).tasks.size();
  const size_t layers = stream.of(kLayerOut).tasks.size();
  const size_t logits = stream.of(kLogitsOut).tasks.size();
  if (vectors == 2 && layers == 1 && logits == 0) return Phase::Layer;
  return vectors == 1 && layers == 0 && logits == 1 ? Phase::LmHead : Phase::Unknown;
}

std::optional<Mismatch> compare(const Signature& design, const Traffic& stream) {
  const Phase phase = phase_of(design, stream);
  if (design.layer && phase == Phase::Layer) return compare_layer(*design.layer, stream);
  if (design.layer && phase == Phase::LmHead) return compare_lm_head(design.layer->shape, stream);
  const auto ratio = ratio_of_entry_columns(entry_columns(stream));
  if (!design.attention || !ratio || ratio == design.attention->gqa_ratio) return std::nullopt;
  WrongRatio wrong{.asked = *ratio, .built = design.attention->gqa_ratio};
  for (const auto& [hidden, chosen] : kLlamaEngineRatios) {
    if (chosen == *ratio) wrong.hidden_sizes.push_back(hidden);
  }
  Mismatch mismatch{.difference = wrong};
  if (!wrong.hidden_sizes.empty()) mismatch.keys = {"hidden_size"};
  return mismatch;
}

std::optional<Mismatch> explain_attention_overrun(const Traffic& stream, const std::optional<LayerSignature>& layer) {
  const uint32_t columns = entry_columns(stream);
  const auto ratio = ratio_of_entry_columns(columns);
  const ChannelTraffic& query = stream.of(shim_input(0, 0));
  if (!ratio || query.tasks.empty()) return std::nullopt;
  // Q is read a token at a time, so its outer step is the width of all the heads.
  const uint32_t query_width = 2 * query.tasks.front().first.step[1];
  const uint32_t key_value_width = query_width / *ratio;
  WideQuery wide{.ratio = *ratio, .width = query_width};
  if (!layer) return Mismatch{.difference = wide};
  const auto built = heads(layer->shape.key_value_width, layer->shape.head_dim);
  const auto asked = heads(key_value_width, layer->shape.head_dim);
  if (!built || !asked || asked <= built) return Mismatch{.difference = wide};
  wide.heads = {.key = "num_key_value_heads", .asked = *asked, .built = *built};
  return Mismatch{.difference = wide, .keys = {"num_key_value_heads"}};
}

}  // namespace xdna::flm
