#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace xdna::flm {

/// The keys of a model's config.json that decide what it needs of an xclbin.
struct ModelConfig {
  std::string model_type;
  std::map<std::string, uint32_t> sizes;
  /// What we assumed in reading it.
  std::vector<std::string> notes;

  [[nodiscard]] std::optional<uint32_t> size(const std::string& key) const;
};

Result<ModelConfig> parse_model_config(ByteView text);
Result<ModelConfig> load_model_config(const std::string& path);

}  // namespace xdna::flm
