#pragma once

#include <variant>

#include "flm/fit.h"
#include "flm/xclbin_sets.h"

// The ways out for a model that does not fit a set of xclbins. None has been tried on an NPU.
namespace xdna::flm {

/// An installed set, against a model.
struct NearSet {
  std::string name;
  /// One for each size that differs, and more for another family. The fraction is by how much the sizes differ.
  double distance = 0;
  std::vector<Fit> dimensions;
};

/// The few nearest of those whose layer can be read, the nearest first.
std::vector<NearSet> nearest_sets(const ModelConfig& config, const std::vector<XclbinSet>& installed);

/// Grow the model's tensors to the size that is built.
struct Padding {
  std::string key;
  uint64_t from = 0, to = 0;
  uint64_t memory_bytes = 0;
  /// The weights that each token then moves besides, and their share of those that it moves now.
  uint64_t token_bytes = 0;
  double token_share = 0;
};

/// Take another set's attn.xclbin.
struct OtherAttention {
  std::string set;
  uint32_t ratio = 0;
};

/// Put the address that the cores read into config.json.
struct NewAddress {
  std::string key, value;
};

/// Build layer.xclbin for the model, with FastFlowLM's kernel kit.
struct Rebuild {
  /// The kit's generic_decoding_layer/README.md, sections 6 and 8.5; and its engines' own.
  enum class Limit : uint8_t {
    HiddenStep,
    ProjectionStep,
    IntermediateStep,
    KeyValueHeads,
    GroupSize,
    HeadSize,
    LlamaHiddenSize,
    LlamaRatio,
  };
  std::vector<std::string> keys;
  /// Those of `keys` that no padding mends.
  std::vector<std::string> unpaddable;
  /// The kit has a recipe for this family, to which these apply.
  bool is_generic = false;
  std::map<std::string, uint32_t> sizes;
  std::vector<Limit> broken;
};

using Remedy = std::variant<NewAddress, Padding, OtherAttention, Rebuild>;

/// The cheapest first.
std::vector<Remedy> remedies_for(const ModelConfig& config, const XclbinSet& set,
                                 const std::vector<XclbinSet>& installed);

}  // namespace xdna::flm
