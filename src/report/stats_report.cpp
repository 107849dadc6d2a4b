#include "report/stats_report.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/table.h"
#include "report/text_report.h"

namespace xdna {
namespace {

struct WallPart {
  const char* key;
  const char* name;
  uint64_t Stats::* ns;
};
constexpr std::array<WallPart, 4> kWallParts{{{"working_us", "the NPU at work", &Stats::working_ns},
                                              {"switching_us", "switching contexts (estimated)", &Stats::switching_ns},
                                              {"waking_us", "waking from suspend", &Stats::waking_ns},
                                              {"host_us", "the host, between jobs", &Stats::host_ns}}};

double percent_of(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : 100.0 * static_cast<double>(part) / static_cast<double>(whole);
}

double in_microseconds(uint64_t ns) { return static_cast<double>(ns) / 1000; }

std::string change_text(uint64_t ns, uint64_t baseline_ns) {
  return baseline_ns == 0 ? "" : fmt::format("{:+.0f}%", percent_of(ns, baseline_ns) - 100);
}

std::string wall_table(const Stats& stats, const Stats* baseline) {
  Table table;
  for (const WallPart& part : kWallParts) {
    table.push_back(
        {part.name, duration_text(stats.*part.ns), fmt::format("{:.1f}%", percent_of(stats.*part.ns, stats.wall_ns))});
    if (baseline != nullptr) table.back().push_back("baseline " + duration_text(baseline->*part.ns));
  }
  return aligned(table);
}

std::string tokens_text(const Stats& stats) {
  std::string text = fmt::format("{}, the first after {}", count_text(stats.tokens(), "token"),
                                 duration_text(stats.first_token_ns().value_or(0)));
  if (const std::optional<double> rate = stats.tokens_per_second())
    text += fmt::format(", then {:.1f} a second", *rate);
  return text + ".\n";
}

}  // namespace

std::string name_of(const Kernel& kernel) {
  if (kernel.phase != flm::Phase::Unknown)
    return kernel.phase == flm::Phase::Layer ? "decode layers" : name_of(kernel.phase);
  std::string design = kernel.name;
  if (design.empty())
    design = kernel.design != 0 ? fmt::format("design {:08x}", high_word(kernel.design)) : "unknown design";
  return kernel.stream_bytes != 0 ? fmt::format("{}, stream of {} B", design, kernel.stream_bytes) : design;
}

std::string limit_sentence(const Stats& stats) {
  if (stats.kernels.empty()) return "No job ran on the NPU.";
  if (stats.unfinished != 0)
    return fmt::format("{} hung, which outweighs the rest: `xdna-trace diagnose` says why.",
                       count_text(stats.unfinished, "job"));
  const WallPart& largest =
      *std::ranges::max_element(kWallParts, {}, [&](const WallPart& part) { return stats.*part.ns; });
  const double share = percent_of(stats.*largest.ns, stats.wall_ns);
  if (largest.ns == &Stats::host_ns)
    return fmt::format("The host limits this run: for {:.0f}% of the time the NPU had no job.", share);
  if (largest.ns != &Stats::working_ns)
    return fmt::format("This run spends {:.0f}% of its time {}.", share, largest.name);
  return fmt::format("The NPU limits this run: it is busy {:.0f}% of the time, and longest with {}.",
                     100 * stats.busy_share(), name_of(stats.kernels.front().kernel));
}

std::string kernels_table(const Stats& stats, const Stats* baseline) {
  Table table{{"kernel", "jobs", "total", "median", "p95", "p99", "queued", "GB/s"}};
  if (baseline != nullptr) table.front().emplace_back("median against the baseline");
  for (const KernelStats& row : stats.kernels) {
    table.push_back({name_of(row.kernel), std::to_string(row.count), duration_text(row.total_ns),
                     duration_text(row.p50_ns), duration_text(row.p95_ns), duration_text(row.p99_ns),
                     duration_text(row.queued_ns),
                     row.bytes_per_second ? fmt::format("{:.3g}", *row.bytes_per_second / 1e9) : "-"});
    if (baseline == nullptr) continue;
    const auto before = std::ranges::find(baseline->kernels, row.kernel, &KernelStats::kernel);
    table.back().push_back(before != baseline->kernels.end() ? change_text(row.p50_ns, before->p50_ns) : "not in it");
  }
  return aligned(table);
}

std::string stats_text(const Stats& stats, const Stats* baseline) {
  std::string out = wrap("", limit_sentence(stats));
  if (stats.virtual_npu) out += "Recorded on the lab's virtual NPU, whose speed says nothing of hardware.\n";
  if (stats.lost_events != 0)
    out += fmt::format("The recorder lost {}, so some times may be wrong.\n", count_text(stats.lost_events, "event"));
  if (stats.kernels.empty()) return out;
  out += fmt::format("\n{}\nWhere {} went, over {}\n{}", kernels_table(stats, baseline), duration_text(stats.wall_ns),
                     count_text(stats.jobs, "job"), wall_table(stats, baseline));
  if (stats.tokens() != 0) out += "\nFastFlowLM made " + tokens_text(stats);
  if (baseline != nullptr && baseline->tokens() != 0) out += "In the baseline it made " + tokens_text(*baseline);
  return out;
}

Json stats_json(const Stats& stats) {
  Json out{{"summary", limit_sentence(stats)},
           {"virtual_npu", stats.virtual_npu},
           {"jobs", stats.jobs},
           {"lost_events", stats.lost_events},
           {"busy_share", stats.busy_share()},
           {"wall_us", in_microseconds(stats.wall_ns)}};
  for (const WallPart& part : kWallParts) out[part.key] = in_microseconds(stats.*part.ns);
  out["kernels"] = Json::array();
  for (const KernelStats& row : stats.kernels) {
    out["kernels"].push_back({{"name", name_of(row.kernel)},
                              {"count", row.count},
                              {"total_us", in_microseconds(row.total_ns)},
                              {"p50_us", in_microseconds(row.p50_ns)},
                              {"p95_us", in_microseconds(row.p95_ns)},
                              {"p99_us", in_microseconds(row.p99_ns)},
                              {"queued_us", in_microseconds(row.queued_ns)},
                              {"bytes_per_second", row.bytes_per_second ? Json(*row.bytes_per_second) : Json()}});
  }
  if (stats.tokens() == 0) return out;
  const std::optional<double> rate = stats.tokens_per_second();
  out.update({{"tokens", stats.tokens()},
              {"first_token_us", in_microseconds(stats.first_token_ns().value_or(0))},
              {"tokens_per_second", rate ? Json(*rate) : Json()}});
  return out;
}

}  // namespace xdna
