#include "array/explain.h"

#include <fmt/format.h>

#include "array/links.h"
#include "formats/array_status.h"

namespace xdna {
namespace {

/// Every channel with a route to this one, whether or not it has work.
std::vector<uint16_t> routed_senders(const ArrayState& state, ChannelId receiver) {
  std::vector<uint16_t> found;
  for (const Channel& sender : state.channels) {
    if (sender.id.direction != Direction::Mm2s || !ArrayState::exists(sender.id)) continue;
    for (const auto& target : state.switches.trace(sender.id, std::nullopt).receivers) {
      if (target.channel == receiver) found.push_back(ArrayState::channel_index(sender.id));
    }
  }
  return found;
}

bool wants_data(const Channel& channel) {
  return !channel.tasks.empty() && channel.phase == Phase::Transfer && channel.id.direction == Direction::S2mm;
}

Blocked reason(ArrayState& state, Channel& channel) {
  if (channel.tasks.empty()) return Blocked::NoTask;
  if (channel.phase == Phase::Invalid) return Blocked::BadDescriptor;
  if (channel.phase == Phase::Faulted) return Blocked::HostFault;
  if (channel.phase != Phase::Transfer) return Blocked::OnLock;
  if (wants_data(channel)) return routed_senders(state, channel.id).empty() ? Blocked::NoSource : Blocked::OnData;
  return path_of(state, channel, channel.descriptor).unrouted ? Blocked::NoRoute : Blocked::OnRoom;
}

Waiter describe(ArrayState& state, Channel& channel) {
  Waiter waiter{channel.id,           reason(state, channel),         channel.descriptor_id,
                channel.done_bytes,   channel.descriptor.bytes(),     channel.moved_bytes,
                channel.queued_bytes, channel.descriptor.acquire_lock};
  // What sits in the fabric has not arrived, and how much fits there is only the model's allowance.
  uint64_t in_fabric = waiter.blocked == Blocked::NoRoute ? channel.buffered_bytes : 0;
  if (waiter.blocked == Blocked::OnRoom) {
    for (const auto& target : path_of(state, channel, channel.descriptor).receivers) {
      in_fabric = std::max(in_fabric, state.channels[target.channel].buffered_bytes);
    }
  }
  waiter.moved_bytes -= std::min(in_fabric, waiter.moved_bytes);
  waiter.descriptor_done -= std::min(in_fabric, waiter.descriptor_done);
  return waiter;
}

}  // namespace

Stall explain_stall(ArrayState& state, DmaEngine& engine, Channel& awaited, bool no_token) {
  // Breadth first over everything that could free the awaited channel. The chain leads to the nearest
  // channel that waits for nobody; in a cycle there is none, and it leads to the furthest.
  struct Node {
    Channel* channel;
    size_t parent;
  };
  std::vector<Node> nodes{{&awaited, 0}};
  std::optional<size_t> root;
  Stall stall;
  for (size_t i = 0; i < nodes.size(); ++i) {
    Channel& channel = *nodes[i].channel;
    if (stall.doubt.empty() && !channel.doubt.empty())
      stall.doubt = fmt::format("{}: {}", name_of(channel.id), channel.doubt);
    if (no_token) break;
    const auto next = wants_data(channel) ? routed_senders(state, channel.id) : engine.blockers(channel);
    if (next.empty() && !root) root = i;
    for (const uint16_t index : next) {
      Channel* blocker = &state.channels[index];
      if (std::ranges::find(nodes, blocker, &Node::channel) == nodes.end()) nodes.push_back({blocker, i});
    }
  }
  for (size_t i = root.value_or(nodes.size() - 1); i != 0; i = nodes[i].parent) {
    stall.chain.push_back(describe(state, *nodes[i].channel));
  }
  stall.chain.push_back(describe(state, awaited));
  std::ranges::reverse(stall.chain);
  if (no_token) stall.chain.front().blocked = Blocked::NoToken;
  return stall;
}

uint32_t status_word(const Channel& channel) {
  if (channel.tasks.empty()) return 0;
  uint32_t status =
      2 | 1U << kRunning | low_word(channel.tasks.size() - 1) << 20 | uint32_t{channel.descriptor_id} << 24;
  if (channel.phase == Phase::Acquire) status |= 1U << kStalledOnLock;
  if (channel.phase == Phase::Transfer) status |= 1U << kStalledOnStream;
  if (channel.phase == Phase::Invalid) status |= 1U << kInvalidDescriptor;
  return status;
}

Bytes status_dump(const ArrayState& state) {
  Bytes dump(size_t{kColumns} * kStatusColumnBytes, '\0');
  for (const uint16_t index : state.used) {
    store<uint32_t>(dump, status_offset(state.channels[index].id), status_word(state.channels[index]));
  }
  for (size_t i = 0; i < kTiles; ++i) {
    const TileId tile = tile_at(i);
    const size_t first = tile.column * kStatusColumnBytes + status_layout(tile.row).locks;
    for (size_t lock = 0; lock < layout_of(tile).lock_count; ++lock) {
      store<uint8_t>(dump, first + lock, state.locks[i * ArrayState::kLocksPerTile + lock].value);
    }
  }
  return dump;
}

}  // namespace xdna
