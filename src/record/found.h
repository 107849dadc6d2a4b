#pragma once

#include "record/blocked_call.h"
#include "record/recorder.h"

namespace xdna {

/// The processes that had the NPU open before the probes were attached, and the ioctls that they were blocked in.
/// All of it is read from /proc: a copy of a process's descriptor would end its contexts when closed, up to Linux 6.18.
class FoundProcesses {
 public:
  /// Looks at `root_pid` and its descendants, or with 0 at every process.
  FoundProcesses(Recorder& recorder, uint32_t root_pid);

  /// Records the calls and the processes that have since ended, which the probes cannot see.
  void check();

 private:
  struct Process {
    uint32_t client;
    Fd handle;
    std::map<uint32_t, BlockedCall> calls;  // by tid
  };

  void adopt(uint32_t pid);
  void add(uint32_t tid, pb::Event event);

  Recorder& recorder_;
  std::vector<Process> processes_;
};

}  // namespace xdna
