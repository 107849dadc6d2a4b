#pragma once

#include <span>

#include "array/payload.h"
#include "array/state.h"

namespace xdna {

struct RunOptions {
  uint32_t buffering_bytes = 0;
  Buffers buffers{};
  HostMemory* host = nullptr;
  /// The ops are a design's configuration: nothing moves until all of it is in place.
  bool loading = false;
  /// Changes only the number of steps. With `host` every round is run, since it moves real bytes.
  bool skip_repeats = true;
};

/// Does what the firmware does with a list of ops, noting the defects that it meets.
RunResult run_ops(ArrayState& state, std::span<const Op> ops, const RunOptions& options);

}  // namespace xdna
