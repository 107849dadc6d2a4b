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
};

/// Does what the firmware does with a list of ops, noting the defects that it meets.
RunResult run_ops(ArrayState& state, std::span<const Op> ops, const RunOptions& options);

}  // namespace xdna
