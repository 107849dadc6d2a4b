#pragma once

#include <string>
#include <vector>

#include "array/outcome.h"

// The runs that FastFlowLM was seen to submit, from ../shared/flm-streams.
namespace xdna::test {

struct FlmRun {
  uint32_t submission = 0;
  std::string xclbin, stream;  // paths
  Buffers buffers;
};

/// The folder of FastFlowLM's xclbin sets.
std::string flm_xclbins();

/// In order; of every phase if none is named.
std::vector<FlmRun> flm_runs(const std::string& name, const std::string& phase = "");

/// The first run of each stream.
std::vector<FlmRun> distinct_flm_runs(const std::string& name);

}  // namespace xdna::test
