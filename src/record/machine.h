#pragma once

#include <vector>

#include "base/result.h"
#include "capture/capture.pb.h"

namespace xdna {

/// The minor numbers of the accel nodes that amdxdna drives. Fails if there are none.
Result<std::vector<uint32_t>> npu_minors();

/// Read from sysfs alone, so that the device is not woken.
pb::Machine describe_machine(uint32_t minor);

}  // namespace xdna
