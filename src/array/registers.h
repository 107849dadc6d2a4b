#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "formats/op.h"

// Where things are in a tile. These offsets are the same on XDNA1 and XDNA2.
namespace xdna {

constexpr uint8_t kColumns = 8;
constexpr uint8_t kRows = 6;
constexpr uint32_t kDescriptorBytes = 32;
constexpr uint32_t kLockStride = 0x10;
constexpr uint32_t kMaxLockValue = 63;

constexpr uint32_t kShimMux = 0x1F000, kShimDemux = 0x1F004;
constexpr uint32_t kCoreDataEnd = 0x10000, kCoreProgram = 0x20000, kCoreProgramEnd = 0x24000, kCoreControl = 0x32000;
constexpr uint32_t kMemoryTileBytes = 512 * kKiB;
/// A memory tile's descriptors reach its west neighbour, itself and its east neighbour, in that order.
constexpr uint32_t kMemoryTileOwnLocks = 64;

constexpr uint32_t kPortEnabled = 1U << 31;
constexpr uint32_t kIssueToken = 1U << 31;

enum class TileKind : uint8_t { Shim, Memory, Core };

constexpr TileKind kind_of(TileId tile) { return static_cast<TileKind>(std::min<uint8_t>(tile.row, 2)); }
constexpr bool in_array(TileId tile) { return tile.column < kColumns && tile.row < kRows; }

constexpr ChannelId shim_input(uint32_t column, uint8_t index) {
  return {{static_cast<uint8_t>(column), 0}, Direction::Mm2s, index};
}
constexpr ChannelId shim_output(uint32_t column, uint8_t index = 0) {
  return {{static_cast<uint8_t>(column), 0}, Direction::S2mm, index};
}

/// What a stream switch port is wired to.
enum class Side : uint8_t { Core, Dma, Control, Fifo, South, West, North, East, Trace };

struct Port {
  Side side = Side::Dma;
  uint8_t number = 0;
};

struct PortGroup {
  Side side = Side::Dma;
  uint8_t count = 0;
};
using PortGroups = std::array<PortGroup, 9>;

struct TileLayout {
  uint32_t descriptors, descriptor_count;
  uint32_t channels;                        // in each direction
  std::array<uint32_t, 2> control, status;  // by Direction; the queue follows each control word
  uint32_t locks, lock_count;
  uint32_t masters;  // slaves follow at +0x100, and their packet slots at +0x200
  PortGroups master_ports, slave_ports;
};

const TileLayout& layout_of(TileId tile);

std::optional<uint8_t> port_index(const PortGroups& groups, Port port);
std::optional<Port> port_at(const PortGroups& groups, uint32_t index);

uint32_t descriptor_register(TileId tile, uint32_t descriptor);
uint32_t control_register(ChannelId channel);
uint32_t queue_register(ChannelId channel);
uint32_t status_register(ChannelId channel);
uint32_t lock_register(TileId tile, uint32_t lock);

/// The channel whose control or queue register this is, and likewise for a status register.
std::optional<ChannelId> channel_of_control(uint32_t address);
std::optional<ChannelId> channel_of_status(uint32_t address);
/// Only for the queue, a write to which pushes a task.
std::optional<ChannelId> channel_of_queue(uint32_t address);
/// The number of the descriptor that a register is part of.
std::optional<uint32_t> descriptor_at(uint32_t address);

/// What a write to a channel's queue asks for.
struct QueueWord {
  QueueWord(TileId tile, uint32_t word)
      : first(static_cast<uint8_t>(bits(word, tile.row == 1 ? 5 : 3, 0))),
        runs(bits(word, 23, 16) + 1),
        token(bit(word, 31)) {}
  uint8_t first;
  uint32_t runs;
  bool token;
};

/// The channels that a token wait takes a token from; empty if the array lacks any of them.
std::vector<ChannelId> awaited_channels(const Op& wait);

/// "shim tile (1,0)" and "shim tile (1,0) MM2S1".
std::string name_of(TileId tile);
std::string name_of(ChannelId channel);
/// "MM2S1".
std::string short_name_of(ChannelId channel);

}  // namespace xdna
