#pragma once

#include <optional>

#include "capture/capture.pb.h"

namespace xdna {

struct QueryRequest {
  uint32_t minor = 0;
  /// Also ask the firmware for the state of every tile.
  bool array_status = false;
  /// The pid and handle of the context that has stalled. AMD's DKMS driver can read that context's own tiles.
  std::optional<std::pair<uint32_t, uint32_t>> context;
  /// Where to write that driver's dump of the context's tiles, if anywhere.
  std::string coredump;
};

/// Asks the driver for its contexts. This can block for 5 s or for ever, so call it from a process that can be
/// abandoned.
pb::QueryAnswered query_device(const QueryRequest& request);

}  // namespace xdna
