#include "report/html_figures.h"

#include "base/text.h"
#include "report/design_view.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

constexpr int kPitchX = 112, kPitchY = 78, kTileWidth = 84, kTileHeight = 44, kGridLeft = 64;
constexpr size_t kJobRows = 12;

struct Point {
  int x, y;
};

Point corner_of(TileId tile) { return {kGridLeft + tile.column * kPitchX, 8 + (kRows - 1 - tile.row) * kPitchY}; }

/// A channel's place on the edge of its tile that faces `other`. Senders are on the left, receivers on the right.
Point port_of(ChannelId channel, TileId other) {
  const Point corner = corner_of(channel.tile);
  return {corner.x + 6 + 6 * channel.index + (channel.direction == Direction::S2mm ? kTileWidth / 2 : 0),
          corner.y + (other.row < channel.tile.row ? kTileHeight : 0)};
}

std::string route_path(ChannelId sender, ChannelId receiver, bool stuck) {
  const Point from = port_of(sender, receiver.tile);
  const Point to = port_of(receiver, sender.tile);
  const int out = receiver.tile.row < sender.tile.row ? 20 : -20;
  const int in = sender.tile.row < receiver.tile.row ? 20 : -20;
  return fmt::format(
      R"(<path class="route{}" d="M{} {}C{} {} {} {} {} {}"><title>{} to {}</title></path><circle class="route{}" cx="{}" cy="{}" r="2"/>)",
      stuck ? " stuck" : "", from.x, from.y, from.x, from.y + out, to.x, to.y + in, to.x, to.y, name_of(sender),
      name_of(receiver), stuck ? " stuck" : "", to.x, to.y);
}

std::string tile_shape(DesignView& view, TileId tile, const std::vector<ChannelId>& marked) {
  const Point corner = corner_of(tile);
  std::string names;
  size_t count = 0;
  for (size_t i = 0; i < marked.size(); ++i) {
    if (marked[i].tile != tile || ++count > 2) continue;
    names += fmt::format(R"(<text class="stuck" x="{}" y="{}">{}{}</text>)", corner.x + 5,
                         corner.y + 15 + 12 * static_cast<int>(count),
                         marked.size() > 1 ? fmt::format("{}. ", i + 1) : "", short_name_of(marked[i]));
  }
  const char* use = view.uses(tile) ? "used" : "unused";
  return fmt::format(
      R"(<rect class="tile {}" x="{}" y="{}" width="{}" height="{}" rx="4"/><text x="{}" y="{}">{},{}{}</text>{})",
      count != 0 ? "stuck" : use, corner.x, corner.y, kTileWidth, kTileHeight, corner.x + 5, corner.y + 14, tile.column,
      tile.row, view.state.tile(tile).has_program ? " code" : "", names);
}

}  // namespace

std::string grid_figure(const Pdi& design, const FindingSite& site) {
  DesignView view(design);
  std::vector<ChannelId> marked = site.chain;
  if (marked.empty() && site.channel) marked.push_back(*site.channel);
  const auto is_marked = [&](ChannelId channel) { return std::ranges::count(marked, channel) != 0; };
  std::array<std::string, 2> routes;  // the stuck ones are drawn on top
  for (const auto& [sender, route] : view.paths) {
    for (const auto& receiver : route.receivers) {
      const bool stuck = marked.size() > 1 ? is_marked(sender) && is_marked(receiver.channel)
                                           : is_marked(sender) || is_marked(receiver.channel);
      routes[stuck ? 1 : 0] += route_path(sender, receiver.channel, stuck);
    }
  }
  std::string tiles;
  for (size_t i = 0; i < kTiles; ++i) tiles += tile_shape(view, tile_at(i), marked);
  for (uint8_t row = 0; row < kRows; ++row)
    tiles += fmt::format(R"(<text x="0" y="{}">{}</text>)", corner_of({0, row}).y + 26,
                         std::array{"shim", "memory", "core"}[std::min<size_t>(row, 2)]);
  return fmt::format(R"(<svg id="grid" role="img" aria-label="Tiles and routes" viewBox="0 0 {} {}">{}{}{}</svg>)",
                     kGridLeft + kColumns * kPitchX - 24, kRows * kPitchY - 20, routes[0], tiles, routes[1]);
}

std::string jobs_figure(const Timeline& timeline, const Report& report) {
  constexpr double kLeft = 250, kBarsWidth = 480;
  const size_t focus = report.hung_submission.value_or(report.submission.value_or(0));
  const size_t last = focus != 0 ? std::min(focus + 2, timeline.jobs.size()) : timeline.jobs.size();
  const size_t first = last - std::min(last, kJobRows);
  const auto end_of = [&](const Job& job) {
    return job.seq ? timeline.started_ns(job) + running_ns(timeline, job) : job.submitted_ns;
  };
  const uint64_t from_ns = timeline.jobs[first].submitted_ns;
  uint64_t span_ns = 1;
  for (size_t i = first; i < last; ++i) span_ns = std::max(span_ns, elapsed(from_ns, end_of(timeline.jobs[i])));
  const auto x_of = [&](uint64_t time_ns) {
    return kLeft + kBarsWidth * static_cast<double>(elapsed(from_ns, time_ns)) / static_cast<double>(span_ns);
  };

  std::string rows;
  size_t y = 0;
  for (size_t i = first; i < last; ++i, y += 20) {
    const Job& job = timeline.jobs[i];
    const Context& context = timeline[job.context];
    const bool blamed = i + 1 == focus || i + 1 == report.submission;
    rows += fmt::format(
        R"(<text class="{0}" x="0" y="{1}">submission {2}, pid {3}, context {4}</text>)"
        R"(<rect class="job {0}" x="{5:.1f}" y="{6}" width="{7:.1f}" height="13"/><text class="{0}" x="{8:.1f}" y="{1}">{9}, {10}</text>)",
        blamed ? "stuck" : "", y + 14, i + 1, timeline[context.client].pid, context.handle, x_of(job.submitted_ns),
        y + 3, std::max(2.0, x_of(end_of(job)) - x_of(job.submitted_ns)), x_of(end_of(job)) + 8,
        duration_text(elapsed(job.submitted_ns, end_of(job))), state_of(job));
  }
  return fmt::format(
      R"(<svg id="jobs" role="img" aria-label="The last jobs" viewBox="0 0 936 {0}">{1}<path class="route" d="M{2} {3}h{4}"/>)"
      R"(<text x="{2}" y="{5}">0</text><text x="{6}" y="{5}" text-anchor="end">{7}</text></svg>)",
      y + 24, rows, kLeft, y + 4, kBarsWidth, y + 19, kLeft + kBarsWidth, duration_text(span_ns));
}

}  // namespace xdna
