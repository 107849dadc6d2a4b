#pragma once

#include <optional>

#include "array/model.h"

namespace xdna {

enum class Outcome : uint8_t {
  Safe,         // it ends under every timing
  NoHangFound,  // it ends if the cores, and anything else that we cannot see, do their part
  Deadlock,     // it cannot end, whatever they do
  Undecided,    // it stalls on the model, and may not on hardware
  NotAnalysed,
};

struct Judgement {
  Outcome outcome = Outcome::NotAnalysed;
  RunResult run;
};

/// Decides what can be proved of a context's runs, given in order.
class Judge {
 public:
  Judge() = default;
  explicit Judge(const Pdi& design);

  Judgement judge(const Txn& stream, const Buffers& buffers);

  Hash fingerprint() { return generous_.fingerprint(); }
  [[nodiscard]] const ArrayState& state() const { return generous_.state(); }

 private:
  ArrayModel generous_;
  /// Present for as long as every run has been proved safe.
  std::optional<ArrayModel> strict_;
};

}  // namespace xdna
