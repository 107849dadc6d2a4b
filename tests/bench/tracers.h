#pragma once

namespace xdna::bench {

/// The driver's, the scheduler's and the ioctl's events.
constexpr const char* kTraceCmd =
    "trace-cmd record -q -e amdxdna -e gpu_scheduler -e syscalls:sys_enter_ioctl -e syscalls:sys_exit_ioctl";

}  // namespace xdna::bench
