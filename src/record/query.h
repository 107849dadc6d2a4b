#pragma once

#include "capture/capture.pb.h"

namespace xdna {

/// Asks the driver for its contexts, and with `array_status` asks the firmware for the state of every tile.
/// This can block for 5 s or for ever, so call it from a process that can be abandoned.
pb::QueryAnswered query_device(uint32_t minor, bool array_status);

}  // namespace xdna
