#pragma once

#include <vector>

#include "base/result.h"
#include "capture/capture.pb.h"

namespace xdna {

/// The minor numbers of the accel nodes that amdxdna drives. Fails if there are none.
Result<std::vector<uint32_t>> npu_minors();

/// A bit for each accel node that another driver drives.
uint64_t foreign_minors();

bool driver_is_out_of_tree();

/// "none", "integrity" or "confidentiality"; empty if the kernel has no lockdown.
std::string lockdown_mode();

/// A capture's header, with the clocks and the machine. Read from sysfs alone, so that the device is not woken.
pb::Header describe_machine(uint32_t minor);

}  // namespace xdna
