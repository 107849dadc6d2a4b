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
  FailedCommand,
  IommuFault,
  IommuRetry,
  BadResponse,
  SmuTimeout,
  Degraded,
  LostManagementInterrupt
};

struct InjectedFault {
  FaultKind kind{};
  uint32_t delay_ms = 1500;  // for a slow command
};

/// What the device is to do wrong, and when.
class Faults {
 public:
  /// Takes "NAME[@SUBMISSION][:MILLISECONDS]", counting submissions from 1 and from now;
  /// "exact-op-index"; "unknown-protocol"; "time-sharing"; or "none", which undoes everything.
  Result<> arm(std::string_view spec);

  /// Counts a submission, and gives its fault.
  std::optional<InjectedFault> next_submission();

  bool unknown_protocol = false, ignore_queries = false, refuse_contexts = false, lose_management_interrupt = false;
  /// Real firmware often reports all ones in place of the op that it waits at.
  bool exact_op_index = false;
  /// A stuck or slow job keeps every other context waiting, as on XDNA2.
  bool time_sharing = false;

 private:
  uint64_t submissions_ = 0;
  std::map<uint64_t, InjectedFault> armed_;
};

}  // namespace xdna
