#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "array/model.h"
#include "report/inspect.h"
#include "report/table.h"

namespace xdna {
namespace {

struct Ring {
  ChannelId channel;
  std::vector<uint32_t> descriptors;
  std::vector<uint64_t> bytes;
};

struct Link {
  ChannelId sender;
  std::vector<std::string> receivers;
  bool packets;
};

std::string brief(ChannelId channel) {
  return fmt::format("({},{}) {}", channel.tile.column, channel.tile.row, short_name_of(channel));
}

struct DesignView {
  explicit DesignView(const Pdi& design)
      : state(ArrayModel(design, kMostBuffering).state()), signature(flm::read_signature(design, state)) {
    for (const Channel& channel : state.channels) {
      if (!ArrayState::exists(channel.id)) continue;
      if (!channel.tasks.empty() && channel.tasks.front().endless) add_ring(channel);
      if (channel.id.direction == Direction::Mm2s) add_path(channel.id);
    }
  }

  void add_ring(const Channel& channel) {
    Ring& ring = rings.emplace_back(Ring{channel.id, {}, {}});
    for (uint32_t number = channel.tasks.front().first;
         std::ranges::find(ring.descriptors, number) == ring.descriptors.end() && state.usable(channel.id, number);) {
      ring.descriptors.push_back(number);
      ring.bytes.push_back(state.descriptor(channel.id.tile, number).bytes());
      number = state.descriptor(channel.id.tile, number).next;
    }
  }

  void add_path(ChannelId sender) {
    const Route route = state.switches.trace(sender, std::nullopt);
    Link path{sender, {}, route.packet_switched};
    for (const auto& receiver : route.receivers) path.receivers.push_back(brief(receiver.channel));
    for (const TileId core : route.cores) path.receivers.push_back(fmt::format("({},{}) core", core.column, core.row));
    std::ranges::sort(path.receivers);
    if (!path.receivers.empty()) paths.push_back(std::move(path));
    for (const auto& receiver : route.receivers) inputs[receiver.channel.tile].insert(receiver.channel.index);
    outputs[sender.tile] += route.ends_nowhere() ? 0 : 1;
  }

  /// Such as "C 2/1": a core program, two routed inputs and one routed output.
  std::string cell(TileId tile) {
    if (!state.tile(tile).has_program && inputs[tile].empty() && outputs[tile] == 0) return ".";
    return fmt::format("{}{}/{}", state.tile(tile).has_program ? "C " : "", inputs[tile].size(), outputs[tile]);
  }

  ArrayState state;
  flm::Signature signature;
  std::vector<Ring> rings;
  std::vector<Link> paths;
  std::map<TileId, std::set<uint8_t>> inputs;
  std::map<TileId, int> outputs;
};

std::string hash_text(const Pdi& design) { return fmt::format("{:016x}", fmt::join(hash_of(design.image), "")); }

}  // namespace

std::string design_text(const Pdi& design) {
  DesignView view(design);
  Table grid{{""}};
  for (uint32_t column = 0; column < kColumns; ++column) grid[0].push_back(fmt::format("col {}", column));
  for (uint8_t row = kRows; row-- > 0;) {
    grid.push_back({fmt::format("row {}{}", row, std::array{" shim", " memory", ""}[std::min<size_t>(row, 2)])});
    for (uint8_t column = 0; column < kColumns; ++column) grid.back().push_back(view.cell({column, row}));
  }
  Table routes{{"from", "to"}};
  for (const Link& path : view.paths)
    routes.push_back(
        {brief(path.sender), fmt::format("{}{}", fmt::join(path.receivers, ", "), path.packets ? " (packets)" : "")});
  Table rings{{"channel", "descriptors", "bytes"}};
  for (const Ring& ring : view.rings) {
    rings.push_back({brief(ring.channel), fmt::format("{}", fmt::join(ring.descriptors, " ")),
                     fmt::format("{}", fmt::join(ring.bytes, " "))});
  }
  return fmt::format(
      "Design {}: {} bytes{}\n{}\nTiles (C has a core program; then routed S2MM/MM2S "
      "channels)\n{}\nRoutes\n{}\nRings\n{}",
      hash_text(design), design.image.size(), design.transformed ? ", transformed" : "", signature_text(view.signature),
      aligned(grid), aligned(routes), aligned(rings));
}

Json design_json(const Pdi& design) {
  const DesignView view(design);
  Json out{{"hash", hash_text(design)}, {"transformed", design.transformed}, {"flm", signature_json(view.signature)},
           {"cores", Json::array()},    {"routes", Json::array()},           {"rings", Json::array()}};
  for (size_t i = 0; i < kTiles; ++i) {
    if (view.state.tiles[i].has_program) out["cores"].push_back(tile_json(tile_at(i)));
  }
  for (const Link& path : view.paths)
    out["routes"].push_back({{"from", brief(path.sender)}, {"to", path.receivers}, {"packets", path.packets}});
  for (const Ring& ring : view.rings) {
    out["rings"].push_back(channel_json(ring.channel));
    out["rings"].back().update({{"descriptors", ring.descriptors}, {"bytes", ring.bytes}});
  }
  return out;
}

}  // namespace xdna
