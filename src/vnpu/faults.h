#pragma once

#include <map>
#include <optional>

#include "base/result.h"

namespace xdna {

enum class FaultKind : uint8_t {
  StuckContext,
  DeadFirmware,
  LostInterrupt,
  SlowCommand,
  QueriesIgnored,
  FatalError,
  FailedCommand
};

struct Fault {
  FaultKind kind{};
  uint32_t delay_ms = 1500;  // for a slow command
};

/// What the device is to do wrong, and when.
class Faults {
 public:
  /// Takes "NAME[@SUBMISSION][:MILLISECONDS]", counting submissions from 1 and from now;
  /// "exact-op-index"; or "none", which undoes everything.
  Result<> arm(std::string_view spec);

  /// Counts a submission, and gives its fault.
  std::optional<Fault> next_submission();

  bool ignore_queries = false;
  /// Real firmware often reports all ones in place of the op that it waits at.
  bool exact_op_index = false;

 private:
  uint64_t submissions_ = 0;
  std::map<uint64_t, Fault> armed_;
};

}  // namespace xdna
