#pragma once

#include "array/payload.h"
#include "array/state.h"
#include "base/hash.h"
#include "formats/pdi.h"
#include "formats/txn.h"

namespace xdna {

/// How many bytes the fabric holds between a sender and a receiver. The one path measured on hardware
/// held 32. A run that ends with none is safe, and one that stalls with the most is a deadlock.
constexpr uint32_t kLeastBuffering = 0, kLikelyBuffering = 32, kMostBuffering = 4096;

/// An array with a design loaded. Cores are opaque: they are taken to do whatever helps the stream most.
class ArrayModel {
 public:
  /// With a design that is not known: every channel is as opaque as a core's.
  ArrayModel();
  ArrayModel(const Pdi& design, uint32_t buffering_bytes);

  /// Runs a stream until it ends or nothing can move. The state carries over to the next run.
  RunResult run(const Txn& stream, const Buffers& buffers, HostMemory* host = nullptr);

  /// Equal for two states that differ only in which of a ring's like descriptors comes next.
  Hash fingerprint();

  [[nodiscard]] const ArrayState& state() const { return state_; }

 private:
  ArrayState state_;
  uint32_t buffering_bytes_;
  std::string not_analysed_;
};

}  // namespace xdna
