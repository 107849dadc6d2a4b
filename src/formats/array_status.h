#pragma once

#include <optional>

#include "formats/op.h"

// The answer to the array-status query, as XRT reads it: a record a column, holding its four core
// tiles, its memory tile and its shim, each of which starts with its DMA status words.
namespace xdna {

constexpr uint32_t kStatusColumnBytes = 504;

enum DmaStatusBit : uint8_t { kStalledOnLock = 2, kStalledOnStream = 4, kInvalidDescriptor = 11, kRunning = 19 };

/// Where a tile's record and its lock values start, within its column.
struct TileStatusLayout {
  uint32_t start;
  uint32_t locks;
};

constexpr TileStatusLayout status_layout(uint8_t row) {
  constexpr uint32_t kCoreBytes = 80, kMemoryBytes = 136, kCores = 4;
  if (row == 0) return {kCores * kCoreBytes + kMemoryBytes, kCores * kCoreBytes + kMemoryBytes + 32};
  if (row == 1) return {kCores * kCoreBytes, kCores * kCoreBytes + 72};
  return {(row - 2U) * kCoreBytes, (row - 2U) * kCoreBytes + 64};
}

constexpr uint32_t status_offset(ChannelId channel) {
  return channel.tile.column * kStatusColumnBytes + status_layout(channel.tile.row).start + 8U * channel.index +
         (channel.direction == Direction::Mm2s ? 4 : 0);
}

inline std::optional<uint32_t> channel_status(ByteView status, ChannelId channel) {
  if (!holds(status, status_offset(channel), 4)) return std::nullopt;
  return u32(status, status_offset(channel));
}

}  // namespace xdna
