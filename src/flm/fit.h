#pragma once

#include <vector>

#include "flm/built.h"
#include "flm/model_config.h"

namespace xdna::flm {

/// One dimension of a model, against a set of xclbins.
struct Fit {
  std::string key;
  /// Empty where it is absent from the config, or cannot be read from the xclbins.
  std::string configured{}, built{};
  /// The files that fix it; empty if none does, or none is known to.
  std::string fixed_by{};
  std::optional<bool> fixed{}, fits{};
  /// The value closest to the configured one that fits.
  std::string nearest{};
};

/// The row for the ratio of the two head counts, which is not a key of its own.
constexpr const char* kRatioKey = "GQA ratio";

/// Every dimension, and then the addr_* keys.
std::vector<Fit> compare(const ModelConfig& config, const Built& built);

inline bool fails(const Fit& fit) { return fit.fits == false; }
/// Whether the row is one of the addr_* keys, which belong to a set of xclbins and not to a model.
inline bool is_address(const Fit& fit) { return fit.key.starts_with("addr_"); }

/// The vocabulary sizes that fit. Of an lm_head's two readings, it is the nearer to the model's.
std::optional<Vocabulary> built_vocabulary(const ModelConfig& config, const Built& built);

}  // namespace xdna::flm
