#include <nlohmann/json.hpp>

#include "flm/demand.h"

namespace xdna {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ParameterValue, address, value)

namespace flm {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Matrix, rounds, columns, round_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Mode, parameters, matrices)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cache, width, score_offset, value_offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rotary, rows, table_bytes, channel)
// Released bundles hold these names: add to them only, and with a default.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Demand, round_rows, modes, weight_channels, caches, rotaries, hidden, layer_vectors,
                                   logits_block, parameter_offsets, gqa_ratio)

namespace {

/// Twenty times that of any of FastFlowLM's designs.
constexpr size_t kMaxTextBytes = 64 * kKiB;

bool is_sound(const Demand& demand) {
  const auto is_channel = [](uint32_t index) { return index < kFirstCore; };
  return std::ranges::none_of(demand.modes, [](const Mode& mode) { return mode.matrices.empty(); }) &&
         (demand.modes.empty() || demand.round_rows != 0) && std::ranges::all_of(demand.weight_channels, is_channel) &&
         std::ranges::all_of(demand.rotaries, is_channel, &Rotary::channel);
}

}  // namespace

std::string demand_text(const Demand& demand) { return nlohmann::json(demand).dump(); }

std::optional<Demand> parse_demand(std::string_view text) {
  if (text.size() > kMaxTextBytes) return std::nullopt;
  try {
    auto demand = nlohmann::json::parse(text).get<Demand>();
    if (is_sound(demand)) return demand;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace flm
}  // namespace xdna
