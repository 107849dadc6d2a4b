#include "report/top_view.h"

#include <nlohmann/json.hpp>
#include <ranges>

#include "base/text.h"
#include "report/table.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

std::string in_flight_text(uint64_t count, uint64_t oldest_ns) {
  if (count == 0) return "no job in flight";
  return fmt::format("{} in flight, the oldest for {}", count_text(count, "job"), duration_text(oldest_ns));
}

}  // namespace

TopView::TopView(const Timeline& timeline, uint64_t window_ns) {
  const uint64_t now_ns = timeline.recording.end_ns;
  const TimeSpan window{std::max(elapsed(window_ns, now_ns), timeline.recording.start_ns), now_ns};
  KernelIndex index(timeline);
  stats_ = stats_of(timeline, index, window);
  in_flight_ = jobs_in_flight(timeline).count;
  oldest_ns_ = jobs_in_flight(timeline).oldest_age_ns(now_ns);

  for (const Context& context : timeline.contexts) {
    const Client& client = timeline[context.client];
    if (gone_ns(timeline, context) != 0 || client.is_recorder) continue;
    const JobsInFlight own = jobs_in_flight(timeline, context);
    ContextRow& row = contexts_.emplace_back(ContextRow{.pid = client.pid,
                                                        .handle = context.handle,
                                                        .program = client.name,
                                                        .design = name_of(index.design_of_context(context)),
                                                        .in_flight = own.count,
                                                        .oldest_ns = own.oldest_age_ns(now_ns)});
    for (const JobId id : std::views::reverse(context.jobs)) {
      const std::optional<TimeSpan> span = running_span(timeline, timeline[id]);
      if (!span) continue;
      if (span->end_ns <= window.begin_ns) break;
      ++row.jobs;
      row.busy_ns += elapsed(std::max(span->begin_ns, window.begin_ns), span->end_ns);
    }
  }
  std::ranges::stable_sort(contexts_, std::greater(), &ContextRow::busy_ns);
}

std::string TopView::text(const std::vector<std::string>& incidents) const {
  constexpr size_t kBarWidth = 30;
  const auto filled = static_cast<size_t>(stats_.busy_share() * kBarWidth);
  std::string out =
      fmt::format("{} [{:<{}}] {:3.0f}% busy over {}\n", stats_.virtual_npu ? "Virtual NPU" : "NPU",
                  std::string(filled, '|'), kBarWidth, 100 * stats_.busy_share(), duration_text(stats_.wall_ns));
  out += fmt::format("Now: {}\n", in_flight_text(in_flight_, oldest_ns_));
  if (const std::optional<double> rate = stats_.tokens_per_second())
    out += fmt::format("FastFlowLM: {:.1f} tokens a second\n", *rate);
  if (!incidents.empty()) out += fmt::format("\nIncidents\n  {}\n", fmt::join(incidents, "\n  "));

  Table table{{"pid", "program", "context", "design", "jobs", "busy", "in flight", "oldest"}};
  for (const ContextRow& row : contexts_) {
    table.push_back({std::to_string(row.pid), row.program, std::to_string(row.handle), row.design,
                     std::to_string(row.jobs),
                     fmt::format("{}%", 100 * row.busy_ns / std::max<uint64_t>(stats_.wall_ns, 1)),
                     std::to_string(row.in_flight), row.in_flight != 0 ? duration_text(row.oldest_ns) : "-"});
  }
  out += "\n" + (contexts_.empty() ? "No process that you may see has a context.\n" : aligned(table));
  return stats_.kernels.empty() ? out : out + "\n" + kernels_table(stats_, nullptr);
}

Json TopView::json(const std::vector<std::string>& incidents) const {
  Json out = stats_json(stats_);
  out.update({{"in_flight", in_flight_},
              {"oldest_us", oldest_ns_ / 1000},
              {"incidents", incidents},
              {"contexts", Json::array()}});
  for (const ContextRow& row : contexts_) {
    out["contexts"].push_back({{"pid", row.pid},
                               {"name", row.program},
                               {"context", row.handle},
                               {"design", row.design},
                               {"jobs", row.jobs},
                               {"busy_us", row.busy_ns / 1000},
                               {"in_flight", row.in_flight},
                               {"oldest_us", row.oldest_ns / 1000}});
  }
  return out;
}

std::string incident_line(const Conclusion& incident, uint64_t ago_ns) {
  const std::string where =
      incident.process ? fmt::format(" in {} (pid {})", incident.process->name, incident.process->pid) : "";
  return fmt::format("{}{}, {} ago", name_of(incident.verdict), where, duration_text(ago_ns));
}

std::string present_sentence(const Timeline& timeline, const Report& report) {
  const uint64_t now_ns = timeline.recording.end_ns;
  const JobsInFlight jobs = jobs_in_flight(timeline);
  std::string now = fmt::format("Now: {}.", in_flight_text(jobs.count, jobs.oldest_age_ns(now_ns)));
  if (!report.is_incident || report.onset_ns == 0) return now;
  return fmt::format("The trouble began {} ago. {}", duration_text(elapsed(report.onset_ns, now_ns)), now);
}

}  // namespace xdna
