#pragma once

#include "analysis/diagnosis.h"
#include "array/judge.h"
#include "flm/stream_shape.h"

namespace xdna {

struct CheckedRun {
  Outcome outcome = Outcome::NotAnalysed;
  /// The gravest first.
  std::vector<Finding> findings;
  std::optional<Stall> stall;
  std::string not_analysed;
  flm::Phase phase = flm::Phase::Unknown;
  uint64_t steps = 0;

  [[nodiscard]] bool has_defect() const { return !findings.empty() && findings.front().severity == Severity::Defect; }
};

/// Checks streams against one design, in the order in which they run: on the array model, and by shape.
class DesignChecker {
 public:
  /// For a design that is not known, and so may take and send anything.
  DesignChecker() = default;
  explicit DesignChecker(const Pdi& design);

  /// `layer` is the layer design that the same model uses, if that is known.
  CheckedRun check(const Txn& stream, const Buffers& buffers, const std::optional<flm::LayerSignature>& layer = {});

  Hash fingerprint() { return judge_.fingerprint(); }
  [[nodiscard]] const flm::Signature& signature() const { return signature_; }
  [[nodiscard]] bool has_cores() const { return judge_.state().has_cores(); }

 private:
  Judge judge_;
  flm::Signature signature_;
};

}  // namespace xdna
