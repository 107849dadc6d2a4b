#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace xdna::flm {

/// Something that we assumed in reading a config.json.
struct Assumption {
  enum class Kind : uint8_t {
    TopLevelWins,    // a key has another value in text_config
    FromTextConfig,  // keys are only in text_config
    KeyValueHeadsAbsent,
    HeadDimAbsent,
    IntermediateSizeAdjusted,  // block_auto_adjust_ff_dim is set
  };
  Kind kind{};
  std::vector<std::string> keys{};
  uint32_t top_level = 0, nested = 0;
};

inline constexpr std::array kSizeKeys{"hidden_size", "intermediate_size", "num_attention_heads", "num_key_value_heads",
                                      "head_dim",    "vocab_size",        "num_hidden_layers"};
inline constexpr std::array kAddressKeys{"addr_qk", "addr_kv", "addr_l_begin_mha", "addr_l_end_mha"};

/// The keys of a model's config.json that decide what it needs of an xclbin.
struct ModelConfig {
  std::string model_type;
  /// Those of kSizeKeys and kAddressKeys.
  std::map<std::string, uint32_t> sizes;
  std::vector<Assumption> assumptions;

  [[nodiscard]] std::optional<uint32_t> size(const std::string& key) const;
};

Result<ModelConfig> parse_model_config(ByteView text);
Result<ModelConfig> load_model_config(const std::string& path);

}  // namespace xdna::flm
