#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/op.h"

// What running a stream on the array model finds. Ops are numbered from 0, as firmware numbers them.
namespace xdna {

/// The size of each buffer argument; an entry is empty where the size is not known.
struct Buffers {
  std::vector<std::optional<uint64_t>> sizes;
  /// Whether `sizes` lists every argument, so that using any other is a defect.
  bool complete = false;
  bool operator==(const Buffers&) const = default;
};

enum class DefectKind : uint8_t {
  Unrouted,         // data pushed into a port with no route
  Overrun,          // a descriptor reaches outside its buffer
  MissingArgument,  // a descriptor uses a buffer that was not passed
  Unpatched,        // a shim descriptor was never given a buffer
  BadDescriptor,    // not valid, or not one that this channel can use
  QueueOverflow,    // a push onto a queue that is full however fast the array runs
  QueueHazard,      // a push onto a queue that may still be full
  ReuseHazard,      // a descriptor rewritten while a task may still need it
};

constexpr bool is_hazard(DefectKind kind) { return kind >= DefectKind::QueueHazard; }

/// The first defect of its kind on a channel; the sizes are the worst of the run.
struct Defect {
  DefectKind kind{};
  size_t op = 0;
  ChannelId channel{};
  uint32_t descriptor = 0;
  uint64_t bytes_sent = 0;
  uint64_t bytes_expected = 0;
  uint32_t argument = 0;
  bool operator==(const Defect&) const = default;
};

enum class Blocked : uint8_t {
  NoToken,  // no task on the channel will issue the awaited token
  NoTask,   // it has nothing queued, so it neither sends nor takes
  OnLock,
  OnData,
  OnRoom,
  NoRoute,   // nothing takes what it sends
  NoSource,  // no route leads to it
  BadDescriptor,
  HostFault,  // its buffer is not mapped
};

/// One link of a wait-for chain.
struct Waiter {
  ChannelId channel{};
  Blocked blocked{};
  uint32_t descriptor = 0;
  uint64_t descriptor_done = 0, descriptor_bytes = 0;
  /// Over this run.
  uint64_t moved_bytes = 0, queued_bytes = 0;
  uint32_t lock = 0;
  bool operator==(const Waiter&) const = default;
};

struct Stall {
  size_t op = 0;
  bool is_poll = false;
  /// From the awaited channel to the one that starves the rest, or round a cycle.
  std::vector<Waiter> chain;
  /// Why the stall may be the model's and not the hardware's; empty if it is certain.
  std::string doubt;
  bool operator==(const Stall&) const = default;
};

struct RunResult {
  std::vector<Defect> defects;
  std::optional<Stall> stall;
  /// Why the run could not be followed to its end; empty if it could.
  std::string not_analysed;
  /// Whether the outcome rests on no core, race or unmodelled behaviour.
  bool exact = true;
  uint64_t steps = 0;
};

}  // namespace xdna
