#pragma once

#include <string>

#include "base/bytes.h"
#include "base/fd.h"
#include "base/result.h"

namespace xdna {

/// QEMU's monitor, over QMP. Never call it while QEMU waits for us.
class Monitor {
 public:
  explicit Monitor(std::string socket_path) : socket_path_(std::move(socket_path)) {}

  /// Eight bytes at a physical address of the guest's, which may be a device's register.
  Result<uint64_t> read_physical(uint64_t address);
  /// While the guest is stopped so are its clocks, so none of its timeouts comes nearer.
  Result<> stop_guest();
  Result<> continue_guest();

 private:
  /// Sends one command, and returns the line that answers it.
  Result<Bytes> execute(std::string_view command);

  std::string socket_path_;
  Fd socket_;
};

}  // namespace xdna
