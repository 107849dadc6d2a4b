#include "array/model.h"

#include "array/sequencer.h"

namespace xdna {

ArrayModel::ArrayModel() : buffering_bytes_(kMostBuffering) {
  for (Tile& tile : state_.tiles) tile.opaque = tile.has_program = true;
}

ArrayModel::ArrayModel(const Pdi& design, uint32_t buffering_bytes) : buffering_bytes_(buffering_bytes) {
  const RunResult loaded = run_ops(state_, design.ops, {.buffering_bytes = buffering_bytes, .loading = true});
  if (!loaded.not_analysed.empty()) not_analysed_ = "in the design, " + loaded.not_analysed;
}

RunResult ArrayModel::run(const Txn& stream, const Buffers& buffers, HostMemory* host) {
  RunResult result;
  result.not_analysed = not_analysed_;
  if (stream.generation != 3 && stream.generation != 4) {
    result.not_analysed = fmt::format("the stream is for array generation {}, not XDNA1 or XDNA2", stream.generation);
  }
  if (!result.not_analysed.empty()) return result;
  return run_ops(state_, stream.ops, {buffering_bytes_, buffers, host});
}

Hash ArrayModel::fingerprint() {
  Bytes summary(bytes_of(state_.reconfigurations));
  for (const Lock& lock : state_.locks) summary += static_cast<char>(lock.value);
  for (const Channel& channel : state_.channels) {
    if (channel.tasks.empty() && channel.tokens == 0 && channel.buffered_bytes == 0) continue;
    summary += pack_words({ArrayState::channel_index(channel.id), low_word(channel.tasks.size()), channel.tokens,
                           low_word(channel.buffered_bytes), low_word(channel.done_bytes),
                           static_cast<uint32_t>(channel.phase)});
    if (channel.tasks.empty()) continue;
    summary += bytes_of(channel.tasks.front().runs_left);
    uint32_t number = channel.descriptor_id;
    for (int left = std::popcount(channel.tasks.front().descriptors); left > 0 && state_.usable(channel.id, number);
         --left) {
      const Descriptor& next = state_.descriptor(channel.id.tile, number);
      summary += pack_words(
          {next.length, next.packet_id, next.acquire_lock, next.acquire_value, next.release_lock, next.release_value});
      number = next.next;
    }
  }
  return hash_of(summary);
}

}  // namespace xdna
