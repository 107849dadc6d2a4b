#pragma once

#include "capture/capture.pb.h"
#include "timeline/timeline.h"

namespace xdna {

/// Adds the events that belong to the device and to no one job: interrupts, faults, power changes and the log.
class DeviceEvents {
 public:
  explicit DeviceEvents(Timeline& timeline) : timeline_(timeline) {}

  void add(uint64_t time_ns, const pb::Interrupt& interrupt);
  void add(uint64_t time_ns, const pb::Power& power);
  void add(uint64_t time_ns, const pb::Log& log);
  void add(const Fault& fault);

 private:
  Timeline& timeline_;
  bool idle_dump_ = false;
  std::map<uint32_t, size_t> last_interrupts_;  // by irq
};

}  // namespace xdna
