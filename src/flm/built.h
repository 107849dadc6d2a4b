#pragma once

#include "flm/families.h"

namespace xdna::flm {

/// What a set of xclbins is built for, as far as that can be read.
struct Built {
  std::optional<Layer> layer{};
  std::optional<LmHead> lm_head{};
  /// Of attn.xclbin.
  std::optional<uint32_t> gqa_ratio{};
  /// Where the cores of attn.xclbin read their parameters.
  std::vector<uint32_t> attention_offsets{};

  /// Null if the layer is none of a family that we know.
  [[nodiscard]] const Family* family() const { return layer ? family_of(*layer) : nullptr; }
  [[nodiscard]] std::optional<uint32_t> head_dim() const {
    const Family* known = family();
    return layer && known != nullptr ? read_as(*known, *layer).value_or(TableReading{}).head_dim : std::nullopt;
  }
};

}  // namespace xdna::flm
