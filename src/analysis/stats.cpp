#include "analysis/stats.h"

#include <numeric>

#include "timeline/stalls.h"

namespace xdna {
namespace {

/// By nearest rank, of sorted values.
uint64_t percentile(const std::vector<uint64_t>& sorted, size_t percent) {
  return sorted.empty() ? 0 : sorted[divide_up(sorted.size() * percent, 100) - 1];
}

/// How much of `window` any of the spans covers.
uint64_t covered_ns(std::vector<TimeSpan> spans, TimeSpan window) {
  std::ranges::sort(spans, {}, &TimeSpan::begin_ns);
  uint64_t total_ns = 0;
  uint64_t reached_ns = window.begin_ns;
  for (const TimeSpan& span : spans) {
    total_ns += elapsed(std::max(span.begin_ns, reached_ns), std::min(span.end_ns, window.end_ns));
    reached_ns = std::max(reached_ns, span.end_ns);
  }
  return total_ns;
}

struct KernelSamples {
  /// Of the jobs that did not follow a change of context, and of those that did.
  std::vector<uint64_t> steady_ns, switched_ns;
  uint64_t queued_ns = 0, known_bytes = 0, known_ns = 0;

  /// A switch has no event of its own, so this is what the jobs after one took beyond the others' median.
  uint64_t switching_ns() {
    std::ranges::sort(steady_ns);
    uint64_t total_ns = 0;
    for (const uint64_t took_ns : switched_ns) total_ns += elapsed(percentile(steady_ns, 50), took_ns);
    return steady_ns.empty() ? 0 : total_ns;
  }

  [[nodiscard]] KernelStats summary(const Kernel& kernel) const {
    std::vector<uint64_t> all = steady_ns;
    all.insert(all.end(), switched_ns.begin(), switched_ns.end());
    std::ranges::sort(all);
    KernelStats stats{.kernel = kernel,
                      .count = all.size(),
                      .total_ns = std::accumulate(all.begin(), all.end(), uint64_t{0}),
                      .p50_ns = percentile(all, 50),
                      .p95_ns = percentile(all, 95),
                      .p99_ns = percentile(all, 99),
                      .queued_ns = queued_ns};
    if (known_ns != 0)
      stats.bytes_per_second = static_cast<double>(known_bytes) * kSecond / static_cast<double>(known_ns);
    return stats;
  }
};

/// Follows one process's phases. An lm_head may be several runs.
class TokenFinder {
 public:
  void add(flm::Phase phase, uint64_t submitted_ns, uint64_t end_ns, std::vector<Token>& tokens) {
    const bool is_prefill =
        phase == flm::Phase::Dequant || phase == flm::Phase::Matmul || phase == flm::Phase::Attention;
    if (begin_ns_ == 0 || (is_prefill && !in_prefill_)) {
      begin_ns_ = submitted_ns;
      in_prefill_ = true;
    }
    if (phase != flm::Phase::LmHead) {
      last_token_.reset();
      return;
    }
    if (!last_token_) {
      last_token_ = tokens.size();
      tokens.push_back({{begin_ns_, end_ns}, std::exchange(in_prefill_, false)});
    }
    begin_ns_ = tokens[*last_token_].span.end_ns = end_ns;
  }

 private:
  uint64_t begin_ns_ = 0;
  bool in_prefill_ = false;
  /// While the latest job is its lm_head.
  std::optional<size_t> last_token_;
};

void divide_wall_time(const Timeline& timeline, std::vector<TimeSpan> busy, TimeSpan wall, Stats& stats) {
  const uint64_t busy_ns = covered_ns(busy, wall);
  for (const PowerChange& change : timeline.power) {
    if (change.resume) busy.push_back({change.begin_ns, change.end_ns});
  }
  stats.wall_ns = wall.length_ns();
  stats.switching_ns = std::min(stats.switching_ns, busy_ns);
  stats.working_ns = busy_ns - stats.switching_ns;
  stats.waking_ns = covered_ns(std::move(busy), wall) - busy_ns;
  stats.host_ns = stats.wall_ns - busy_ns - stats.waking_ns;
}

}  // namespace

std::optional<TimeSpan> running_span(const Timeline& timeline, const Job& job) {
  if (!job.seq || only_queued(timeline, job)) return std::nullopt;
  return TimeSpan{timeline.started_ns(job), timeline.started_ns(job) + running_ns(timeline, job)};
}

double Stats::busy_share() const {
  return wall_ns == 0 ? 0 : static_cast<double>(working_ns + switching_ns) / static_cast<double>(wall_ns);
}

std::optional<uint64_t> Stats::first_token_ns() const {
  std::vector<uint64_t> waits_ns;
  for (const Token& token : tokens) {
    if (token.is_first) waits_ns.push_back(token.span.length_ns());
  }
  std::ranges::sort(waits_ns);
  return waits_ns.empty() ? std::nullopt : std::optional(percentile(waits_ns, 50));
}

std::optional<double> Stats::tokens_per_second() const {
  uint64_t count = 0;
  uint64_t total_ns = 0;
  for (const Token& token : tokens) {
    count += token.is_first ? 0 : 1;
    total_ns += token.is_first ? 0 : token.span.length_ns();
  }
  if (total_ns == 0) return std::nullopt;
  return static_cast<double>(count) * kSecond / static_cast<double>(total_ns);
}

Stats stats_of(const Timeline& timeline, KernelIndex& index, std::optional<TimeSpan> window) {
  Stats stats{.kernels = {},
              .tokens = {},
              .virtual_npu = timeline.recording.virtual_npu,
              .lost_events = timeline.lost_events()};
  std::map<Kernel, KernelSamples> samples;
  std::map<ClientId, TokenFinder> finders;
  std::vector<TimeSpan> busy;
  TimeSpan whole{UINT64_MAX, 0};
  for (size_t i = 0; i < timeline.jobs.size(); ++i) {
    const auto id = static_cast<JobId>(i);
    const Job& job = timeline[id];
    const std::optional<TimeSpan> span = running_span(timeline, job);
    if (!span) continue;
    const Kernel kernel = index.kernel_of(id);
    if (window && span->end_ns <= window->begin_ns) continue;

    KernelSamples& sample = samples[kernel];
    (job.after_switch ? sample.switched_ns : sample.steady_ns).push_back(span->length_ns());
    sample.queued_ns += elapsed(job.submitted_ns, span->begin_ns);
    if (const auto bytes = job.state == ErtState::Completed ? index.bytes_moved(id) : std::nullopt) {
      sample.known_bytes += *bytes;
      sample.known_ns += span->length_ns();
    }
    if (kernel.phase != flm::Phase::Unknown)
      finders[timeline[job.context].client].add(kernel.phase, job.submitted_ns, span->end_ns, stats.tokens);
    stats.unfinished += is_hung(timeline, job) ? 1 : 0;
    busy.push_back(*span);
    whole = {std::min(whole.begin_ns, job.submitted_ns), std::max(whole.end_ns, span->end_ns)};
  }

  stats.jobs = busy.size();
  for (auto& [kernel, sample] : samples) {
    stats.switching_ns += sample.switching_ns();
    stats.kernels.push_back(sample.summary(kernel));
  }
  std::ranges::stable_sort(stats.kernels, std::greater(), &KernelStats::total_ns);
  divide_wall_time(timeline, std::move(busy), window.value_or(whole), stats);
  return stats;
}

}  // namespace xdna
