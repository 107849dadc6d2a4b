#include "record/watchdog.h"

#include "base/file.h"
#include "record/query.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

/// A program whose jobs are all slow would otherwise get a report and a query for each.
constexpr int kMaxFalseAlarms = 3;
constexpr size_t kMaxQueries = 200, kMaxStacks = 256;

/// With --probe, a stalled job is looked at again and again for as long as the firmware answers, to see if it moves.
bool sample_is_due(const Timeline& timeline, const Job& job) {
  if (timeline.queries.empty() || timeline.queries.size() >= kMaxQueries) return false;
  const Query& last = timeline.queries.back();
  const uint64_t pause_ns = std::clamp(running_ns(timeline, job) / 8, 200 * kMillisecond, kSecond);
  return !last.array_status.empty() && elapsed(last.begin_ns, last.end_ns) < kSecond &&
         elapsed(last.end_ns, now_ns()) > pause_ns;
}

}  // namespace

Watchdog::Situation Watchdog::observe() const {
  const Timeline& timeline = recorder_.timeline();
  const auto resets =
      std::ranges::count_if(timeline.timeouts, [](const Timeout& t) { return t.reset && t.end_ns != 0; });
  const auto answers = std::ranges::count_if(timeline.queries, [](const Query& query) { return query.end_ns != 0; });
  return {stalled_jobs(timeline),
          stalled_calls(timeline, kManagementPatienceNs),
          static_cast<size_t>(resets),
          unanswered_requests(timeline).size(),
          timeline.health.size() + timeline.late_streams.size() + timeline.stacks.size() + static_cast<size_t>(answers),
          timeline.last_failure_ns / kSecond,
          stuck_power_change(timeline) != nullptr};
}

/// Of one thread, of every other that is in an ioctl of that process, and of the driver's timeout handler.
void Watchdog::take_stacks(ClientId client, uint32_t tid) {
  const Timeline& timeline = recorder_.timeline();
  if (timeline.stacks.size() >= kMaxStacks || timeline[client].closed_ns != 0) return;
  stacks_.take(tid, timeline[client].id);
  for (const auto& [waiter, index] : timeline.open_calls) {
    const Call& call = timeline.calls[index];
    if (call.pid == timeline[client].pid) stacks_.take(waiter, timeline[call.client].id);
  }
  if (!timeline.timeouts.empty() && timeline.timeouts.back().end_ns == 0) stacks_.take(timeline.timeouts.back().tid, 0);
}

void Watchdog::gather(const Situation& now) {
  const Timeline& timeline = recorder_.timeline();
  for (const JobId job : now.jobs) {
    if (std::ranges::find(situation_.jobs, job) != situation_.jobs.end()) continue;
    take_stacks(timeline[timeline[job].context].client, timeline[job].tid);
    recorder_.save_streams(timeline[job].context);
    recorder_.save_buffers(job);
  }
  for (const size_t call : now.calls) {
    if (std::ranges::find(situation_.calls, call) == situation_.calls.end())
      take_stacks(timeline.calls[call].client, timeline.calls[call].tid);
  }
  if (now.stalled() && !situation_.stalled() && !hang_shown_) {
    unqueried_since_ns_ = timeline.recording.end_ns;
    state_.reset();
  }
}

void Watchdog::add_sources(std::vector<pollfd>& sources) const {
  for (const int fd : {analysis_ ? analysis_->answer.get() : -1, query_ ? query_->answer.get() : -1, stacks_.fd()})
    sources.push_back({fd, POLLIN, 0});
}

void Watchdog::check() {
  const Timeline& timeline = recorder_.timeline();
  if (analysis_ && readable(analysis_->answer.get())) take_analysis(*analysis_);
  if (query_ && readable(query_->answer.get())) take_query(*query_);
  stacks_.check();
  // A thread that has submitted nothing since its command failed may be spinning on it.
  if (const auto failed = timeline.last_failed_job;
      failed && !failure_examined_ &&
      elapsed(timeline.last_failure_ns, timeline.recording.end_ns) >= timeline.recording.stall_ns) {
    failure_examined_ = true;
    take_stacks(timeline[timeline[*failed].context].client, timeline[*failed].tid);
  }
  if (const Situation now = observe(); now != situation_) {
    gather(now);
    situation_ = observe();
    needs_analysis_ = true;
  }
  if (needs_analysis_ && !analysis_) {
    needs_analysis_ = false;
    if (auto helper = start_analysis(options_.analyser, timeline, Moment::Live)) analysis_ = std::move(*helper);
    options_.sync();
  }
  if (query_is_due()) start_query();
}

void Watchdog::finish() {
  if (query_ && readable(query_->answer.get(), 500)) take_query(*query_);
  if (readable(stacks_.fd(), 3000)) stacks_.check();
}

bool Watchdog::query_is_due() const {
  const Timeline& timeline = recorder_.timeline();
  const Recording& recording = timeline.recording;
  if (query_ || options_.query_mode == QueryMode::Never || false_alarms_ >= kMaxFalseAlarms) return false;
  // Only the driver's counters can show a job that was stuck before we came.
  if (timeline.queries.empty() && !timeline.clients.empty() && timeline.clients.front().found)
    return elapsed(recording.start_ns, recording.end_ns) >= recording.stall_ns;
  if (options_.query_mode == QueryMode::ContextsAndArray)
    return unqueried_since_ns_ ||
           (!situation_.jobs.empty() && sample_is_due(timeline, timeline[situation_.jobs.front()]));
  if (!unqueried_since_ns_ || !state_) return false;
  // If the firmware is dead our query would destroy the management channel, and with it the driver's own
  // request, which is the evidence. So where that request is about to be made and we can see it, it goes first.
  const uint64_t timeout_ns = recording.timeout_ms.value_or(0) * kMillisecond;
  const bool imminent =
      timeout_ns != 0 && timeout_ns <= 5 * kSecond && !situation_.jobs.empty() && !recording.unprivileged;
  return decided() || !imminent || elapsed(*unqueried_since_ns_, recording.end_ns) > 2 * timeout_ns;
}

void Watchdog::start_query() {
  unqueried_since_ns_.reset();
  const Timeline& timeline = recorder_.timeline();
  QueryRequest request{timeline.clients.back().minor, options_.query_mode == QueryMode::ContextsAndArray, {}, {}};
  if (!situation_.jobs.empty()) {
    const Context& context = timeline[timeline[situation_.jobs.front()].context];
    request.context = {timeline[context.client].pid, context.handle};
    request.coredump = std::exchange(options_.coredump, {});
  }
  auto helper = fork_helper([&] { return query_device(request).SerializeAsString(); });
  if (!helper) return;
  pb::Event event;
  event.set_query_started(static_cast<uint32_t>(helper->pid));
  recorder_.add(now_ns(), event);
  query_ = std::move(*helper);
}

void Watchdog::take_query(const Helper& helper) {
  pb::Event event;
  if (event.mutable_query_answered()->ParseFromString(read_up_to(helper.answer.get(), kMiB).value_or("")))
    recorder_.add(now_ns(), event);
  query_.reset();
}

void Watchdog::take_analysis(const Helper& helper) {
  const Result<Analysis> analysis = finish_analysis(helper);
  analysis_.reset();
  if (!analysis) return options_.show_notice(analysis.error().message);
  state_ = analysis->state;
  if (analysis->state == Analysis::State::Healthy) {
    unqueried_since_ns_.reset();
    hang_shown_ = false;
    if (std::exchange(shown_, {}).empty()) return;
    options_.show_notice(
        ++false_alarms_ < kMaxFalseAlarms
            ? "verdict withdrawn: what had stalled has now finished"
            : "verdict withdrawn again. Stalls with no known cause will not be reported until they time out; "
              "use --stall to allow for jobs this long");
    return;
  }
  const bool muted = analysis->state == Analysis::State::Undetermined && false_alarms_ >= kMaxFalseAlarms &&
                     situation_.resets == 0 && situation_.failure_second == 0;
  if (muted || analysis->key == shown_) return;
  shown_ = analysis->key;
  hang_shown_ = analysis->state != Analysis::State::Failed;
  options_.show_report(*analysis);
}

}  // namespace xdna
