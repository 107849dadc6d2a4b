#pragma once

#include <optional>

#include "formats/op.h"

// The answer to the array-status query, as XRT's core/common/info_aie2.cpp reads it: a record a column, holding its
// four core tiles, its memory tile and its shim, each of which starts with its DMA status words.
namespace xdna {

constexpr uint32_t kStatusColumnBytes = 504;

/// In a channel's status register (aie-rt's xaie2pgbl_params.h, DMA_S2MM_STATUS_0 and its like).
enum DmaStatusBit : uint8_t { kStalledOnLock = 2, kStalledOnStream = 4, kInvalidDescriptor = 11, kRunning = 19 };

/// Where a tile's record and its lock values start, within its column.
struct TileStatusLayout {
  uint32_t start;
  uint32_t locks;
};

constexpr TileStatusLayout status_layout(uint8_t row) {
  constexpr uint32_t kCoreBytes = 80, kMemoryBytes = 136, kCores = 4;
  constexpr uint32_t kMemoryAt = kCores * kCoreBytes, kShimAt = kMemoryAt + kMemoryBytes;
  if (row == 0) return {.start = kShimAt, .locks = kShimAt + 32};
  if (row == 1) return {.start = kMemoryAt, .locks = kMemoryAt + 72};
  const uint32_t core_at = (row - 2U) * kCoreBytes;
  return {.start = core_at, .locks = core_at + 64};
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
