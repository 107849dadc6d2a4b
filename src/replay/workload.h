#pragma once

#include "kernels/workloads.h"

// Runs our own kernels, and words the outcome.
namespace xdna {

struct WorkloadCase {
  /// "attention", "decode" or "counting".
  std::string kernel;
  ModelShape shape, built;
  /// In a sweep: "kv-heads=16".
  std::string label;
  /// The cores that `counting` is assembled for.
  core::Isa isa = core::Isa::Aie2p;

  /// Whether it runs layers and an lm_head for each token.
  [[nodiscard]] bool decodes() const { return kernel != "attention"; }
};

struct WorkloadOptions {
  Flow flow = Flow::InstructionBuffer;
  uint32_t repeat = 1, timeout_ms = 10'000;
  bool offline = false, json = false;
};

struct WorkloadResult {
  bool passed = true;
  std::string text;
};

Result<WorkloadResult> run_workload(const WorkloadCase& workload, const WorkloadOptions& options);

/// A table of each case, what `check` says of it, and what happened.
Result<WorkloadResult> sweep_workload(const std::vector<WorkloadCase>& cases, const WorkloadOptions& options);

/// Writes the xclbin and the streams, and says what it wrote.
Result<std::string> emit_workload(const WorkloadCase& workload, const std::string& folder, bool json);

}  // namespace xdna
