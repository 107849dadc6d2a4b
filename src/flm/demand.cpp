#include "flm/demand.h"

#include <map>

#include "flm/layout.h"

namespace xdna::flm {
namespace {

/// Several times what FastFlowLM's most costly design takes.
constexpr int64_t kFuelForDesign = 60'000'000;
/// No design has more parameters that choose its work, or more values for one.
constexpr size_t kMaxModeParameters = 2;
constexpr uint32_t kModeValues = 3;
/// A whole number of any kernel's blocks of tokens.
constexpr uint32_t kTokenStep = 256;

/// The cores that run one program, and the first one's lap for each value of its parameters.
struct Role {
  std::vector<TileId> tiles;
  std::vector<uint32_t> parameters{};
  std::vector<std::pair<std::vector<ParameterValue>, Lap>> laps{};

  [[nodiscard]] uint64_t most_input_bytes() const {
    uint64_t most = 0;
    for (const auto& [values, lap] : laps) most = std::max(most, lap.input_bytes());
    return most;
  }
  [[nodiscard]] size_t steps() const {
    size_t count = 0;
    for (const auto& [values, lap] : laps) count += lap.steps.size();
    return count;
  }
};

class Reader {
 public:
  explicit Reader(const Pdi& design) : model_(design, core::Interpreter::Mode::Memoized) {}

  Demand read() {
    std::vector<Role> roles = find_roles();
    for (Role& role : roles) explore(role);
    read_matrices(take_matrix_roles(roles));
    for (const Role& role : roles) {
      if (!read_norm(role)) read_rotaries(role);
    }
    read_caches(roles);
    find_weight_channels();
    demand_.gqa_ratio = routed_gqa_ratio(model_.state());
    return std::move(demand_);
  }

 private:
  std::vector<Role> find_roles() {
    std::vector<Role> roles;
    std::map<const core::Program*, size_t> by_program;
    for (size_t i = 0; i < kTiles; ++i) {
      const TileCore& core = model_.execution().cores[i];
      if (!core.executes()) continue;
      const auto [entry, is_new] = by_program.try_emplace(core.core.program.get(), roles.size());
      if (is_new) roles.emplace_back();
      roles[entry->second].tiles.push_back(tile_at(i));
    }
    return roles;
  }

  void explore(Role& role) {
    const std::optional<Lap> first = run_lap(model_, role.tiles.front(), {}, fuel_);
    if (!first) return;
    role.parameters = first->parameters;
    for (const uint32_t address : role.parameters) add_once(demand_.parameter_offsets, offset_of(address));

    std::vector<ParameterValue> values;
    values.reserve(role.parameters.size());
    for (const uint32_t address : role.parameters) values.push_back({address, 0});
    role.laps.emplace_back(values, *first);
    if (values.size() > kMaxModeParameters) return;
    while (next_values(values)) {
      if (auto lap = run_lap(model_, role.tiles.front(), values, fuel_))
        role.laps.emplace_back(values, std::move(*lap));
    }
  }

  /// Counts up, with a digit for each parameter. False once it is back at zero.
  static bool next_values(std::vector<ParameterValue>& values) {
    return std::ranges::any_of(values, [](ParameterValue& digit) { return (++digit.value %= kModeValues) != 0; });
  }

  /// The matrix cores take the most, and all take the same.
  static std::vector<Role> take_matrix_roles(std::vector<Role>& roles) {
    std::map<uint64_t, uint64_t> totals;
    for (const Role& role : roles) totals[role.most_input_bytes()] += role.most_input_bytes() * role.tiles.size();
    const auto most = std::ranges::max_element(totals, {}, [](const auto& entry) { return entry.second; });
    std::vector<Role> taken;
    std::erase_if(roles, [&](const Role& role) {
      if (most->first == 0 || role.most_input_bytes() != most->first) return false;
      taken.push_back(role);
      return true;
    });
    return taken;
  }

  void read_matrices(const std::vector<Role>& roles) {
    if (roles.empty()) return;
    std::vector<TileId> tiles;
    for (const Role& role : roles) tiles.insert(tiles.end(), role.tiles.begin(), role.tiles.end());
    // Only some of them write the headers that say where each matrix's results go, and so where it ends.
    const Role& role = *std::ranges::max_element(roles, {}, &Role::steps);
    for (const auto& [values, lap] : role.laps) {
      const uint8_t weights = lap.input_bytes(1) >= lap.input_bytes(0) ? 1 : 0;
      Mode mode{values, {}};
      for (const LapStep& step : lap.steps) {
        if (step.output_bytes < kElementBytes) continue;
        // A core's results are a power of two, and the rest of its output is its share of a header.
        demand_.round_rows = low_word(std::bit_floor(step.output_bytes / kElementBytes) * tiles.size());
        mode.matrices.push_back({.rounds = step.times,
                                 .columns = low_word(step.input_bytes.at(1 - weights) / kElementBytes),
                                 .round_bytes = low_word(step.input_bytes.at(weights) * tiles.size())});
      }
      if (mode.matrices.empty()) continue;
      demand_.modes.push_back(std::move(mode));
      for (const TileId tile : tiles) add_once(weight_inputs_, {tile, Direction::S2mm, weights});
    }
  }

  bool read_norm(const Role& role) {
    if (demand_.modes.empty() || demand_.hidden != 0) return false;
    const uint32_t columns = demand_.modes.front().matrices.front().columns;
    const auto sends_vector = [&](const LapStep& step) {
      return step.output_bytes != 0 && step.output_bytes % (columns * kElementBytes + kPacketHeaderBytes) == 0;
    };
    for (const auto& [values, lap] : role.laps) {
      // The matrices' columns may be padded, but the weights of a norm are not.
      const uint32_t hidden = lap.least_input_bytes / kElementBytes;
      if (hidden == 0 || hidden > columns || std::ranges::none_of(lap.steps, sends_vector)) continue;
      demand_.hidden = hidden;
      const uint32_t vectors = low_word(lap.input_bytes() / lap.least_input_bytes);
      demand_.layer_vectors = demand_.layer_vectors != 0 ? std::min(demand_.layer_vectors, vectors) : vectors;
      for (const LapStep& step : lap.steps) {
        const bool passes_on = step.output_bytes != 0 && step.input_bytes[0] + step.input_bytes[1] == step.output_bytes;
        if (passes_on) demand_.logits_block = step.output_bytes / kElementBytes;
      }
    }
    return demand_.hidden != 0;
  }

  void read_rotaries(const Role& role) {
    for (const auto& [values, lap] : role.laps) {
      // Q leaves by one channel, and K and V by the other.
      if (!lap.outputs_on(0) || !lap.outputs_on(1)) continue;
      for (const Mode& mode : demand_.modes) {
        const uint64_t rows = uint64_t{mode.matrices.front().rounds} * demand_.round_rows;
        for (const uint8_t table : {1, 0}) {
          if (lap.input_bytes(1 - table) != rows * kElementBytes) continue;
          add_once(demand_.rotaries,
                   {.rows = low_word(rows),
                    .table_bytes = low_word(lap.input_bytes(table)),
                    .channel = ArrayState::channel_index({role.tiles.front(), Direction::S2mm, table})});
        }
      }
    }
  }

  void read_caches(const std::vector<Role>& roles) {
    // By the parameter's offset. The cores that score K hand their results to a neighbour, and send nothing.
    std::map<uint32_t, uint64_t> score_bytes, value_bytes;
    for (const Role& role : roles) {
      if (role.parameters.size() != 1) continue;
      const auto lap_with = [&](uint32_t tokens) {
        return run_lap(model_, role.tiles.front(), std::array{ParameterValue{role.parameters.front(), tokens}}, fuel_);
      };
      const std::optional<Lap> shorter = lap_with(kTokenStep);
      const std::optional<Lap> longer = lap_with(2 * kTokenStep);
      if (!shorter || !longer || longer->input_bytes() <= shorter->input_bytes()) continue;
      const bool sends = longer->outputs_on(0) || longer->outputs_on(1);
      (sends ? value_bytes : score_bytes)[offset_of(role.parameters.front())] +=
          (longer->input_bytes() - shorter->input_bytes()) * role.tiles.size();
    }
    for (const auto& [value_offset, bytes] : value_bytes) {
      for (const auto& [score_offset, other_bytes] : score_bytes) {
        if (other_bytes == bytes)
          demand_.caches.push_back({low_word(bytes / kTokenStep / kElementBytes), score_offset, value_offset});
      }
    }
  }

  void find_weight_channels() {
    for (uint32_t column = 0; column < kColumns; ++column) {
      for (const uint8_t index : {0, 1}) {
        const std::vector<ChannelId> fed = cores_fed_by(model_.state(), shim_input(column, index));
        if (std::ranges::find_first_of(fed, weight_inputs_) != fed.end())
          demand_.weight_channels.push_back(ArrayState::channel_index(shim_input(column, index)));
      }
    }
  }

  ArrayModel model_;
  int64_t fuel_ = kFuelForDesign;
  std::vector<ChannelId> weight_inputs_;
  Demand demand_;
};

}  // namespace

Demand read_demand(const Pdi& design) { return Reader(design).read(); }

}  // namespace xdna::flm
