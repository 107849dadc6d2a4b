#pragma once

#include <functional>

#include "base/result.h"
#include "vnpu/board.h"

namespace xdna {

/// Serves the board to one QEMU over the vfio-user protocol, until it hangs up.
/// `on_enumeration` runs while the guest's kernel enumerates the device.
Result<> serve_vfio_user(const std::string& socket_path, Board& board, const std::function<Result<>()>& on_enumeration);

}  // namespace xdna
