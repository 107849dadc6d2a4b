#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "report/report.h"

namespace xdna {

using Json = nlohmann::ordered_json;

Json to_json(const Report& report);
Json place_json(const Place& place);
Json tile_json(TileId tile);
Json channel_json(ChannelId channel);

/// JSON text and a newline; `compact` puts it on one line.
std::string json_text(const Json& value, bool compact = false);
std::string json_text(const Report& report, bool compact = false);

}  // namespace xdna
