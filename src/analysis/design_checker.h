#pragma once

#include "analysis/diagnosis.h"
#include "array/judge.h"
#include "flm/stream_shape.h"

namespace xdna {

struct CheckedRun {
  Outcome outcome = Outcome::NotAnalysed;
  /// The gravest first.
  std::vector<Finding> findings{};
  std::optional<Stall> stall{};
  bool stall_needs_cores = false;
  std::string not_analysed{};
  CoreAccount cores{};
  flm::Phase phase = flm::Phase::Unknown;
  uint64_t steps = 0;

  /// The model cannot go on from it.
  [[nodiscard]] bool stopped() const { return stall || outcome == Outcome::NotAnalysed; }
  [[nodiscard]] Doubt doubt() const { return stall ? stall->doubt : Doubt::None; }
  [[nodiscard]] bool has_defect() const { return !findings.empty() && findings.front().severity == Severity::Defect; }
};

bool is_stall(const Finding& finding);

/// Whether what an earlier run left in the array could make the finding untrue.
bool depends_on_earlier_runs(const Finding& finding);

/// Adds the findings for the run's stall and for its account of the cores, and puts the gravest first.
void add_core_findings(CheckedRun& run, size_t last_op);

/// The findings of a run that hangs of an earlier one's unfinished work, after those of that run, the cause first.
std::vector<Finding> inherited_findings(std::vector<Finding> earlier, const std::vector<Finding>& own);

/// Checks streams against one design, in the order in which they run: on the array model, and by shape.
class DesignChecker {
 public:
  /// For a design that is not known, and so may take and send anything.
  DesignChecker() = default;
  explicit DesignChecker(const Pdi& design, Cores cores = Cores::Opaque);

  /// `layer` is the layer design that the same model uses, if that is known.
  CheckedRun check(const Txn& stream, const Buffers& buffers, const std::optional<flm::LayerSignature>& layer = {});

  /// Equal for two states from which any run goes alike.
  Hash fingerprint() { return judge_.fingerprint(); }
  [[nodiscard]] bool at_rest() const { return judge_.at_rest(); }
  [[nodiscard]] const flm::Signature& signature() const { return signature_; }
  [[nodiscard]] bool has_cores() const { return judge_.state().has_cores(); }

 private:
  Judge judge_;
  flm::Signature signature_;
};

}  // namespace xdna
