#include "record/watchdog.h"

#include "base/file.h"
#include "record/identity.h"
#include "record/query.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

/// A program whose jobs are all slow would otherwise get a report and a query for each.
constexpr int kMaxFalseAlarms = 3;
constexpr size_t kMaxAnswerBytes = 64 * kMiB;

}  // namespace

Result<Helper> start_analysis(const Analyser& analyser, const Timeline& timeline, Moment moment) {
  return fork_helper([&]() -> std::string {
    if (!drop_privileges()) return {};
    const Analysis analysis = analyser(timeline, moment);
    return static_cast<char>(analysis.state) + analysis.key + '\n' + analysis.text;
  });
}

Result<Analysis> finish_analysis(const Helper& helper) {
  const Bytes answer = TRY(read_up_to(helper.answer.get(), kMaxAnswerBytes));
  const size_t end = answer.find('\n');
  if (end == Bytes::npos) return fail("the analysis failed; run `xdna-trace diagnose` on the capture");
  return Analysis{static_cast<Analysis::State>(answer[0]), answer.substr(1, end - 1), answer.substr(end + 1)};
}

Watchdog::Watchdog(Recorder& recorder, Analyser analyser, QueryMode query_mode, Show show_report, Show show_notice)
    : recorder_(recorder),
      analyser_(std::move(analyser)),
      query_mode_(query_mode),
      show_report_(std::move(show_report)),
      show_notice_(std::move(show_notice)) {}

Watchdog::Situation Watchdog::observe() const {
  const Timeline& timeline = recorder_.timeline();
  const auto resets =
      std::ranges::count_if(timeline.timeouts, [](const Timeout& t) { return t.reset && t.end_ns != 0; });
  const auto answers = std::ranges::count_if(timeline.queries, [](const Query& query) { return query.end_ns != 0; });
  return {stalled_jobs(timeline), stalled_calls(timeline), static_cast<size_t>(resets),
          unanswered_requests(timeline).size(),
          timeline.health.size() + timeline.late_streams.size() + static_cast<size_t>(answers)};
}

void Watchdog::check() {
  const Timeline& timeline = recorder_.timeline();
  if (Situation now = observe(); now != situation_) {
    for (const JobId job : now.jobs) {
      if (std::ranges::find(situation_.jobs, job) != situation_.jobs.end()) continue;
      recorder_.save_streams(timeline[job].context);
      recorder_.save_buffers(job);
    }
    if (now.stalled() && !situation_.stalled() && shown_.empty()) {
      unqueried_since_ns_ = timeline.recording.end_ns;
      state_.reset();
    }
    situation_ = observe();
    needs_analysis_ = true;
  }
  if (needs_analysis_ && !analysis_) {
    needs_analysis_ = false;
    if (auto helper = start_analysis(analyser_, timeline, Moment::Live)) analysis_ = std::move(*helper);
    std::ignore = recorder_.flush(true);  // the session reports a failure to write
  }
  if (query_is_due()) start_query();
}

bool Watchdog::query_is_due() const {
  if (!unqueried_since_ns_ || query_ || query_mode_ == QueryMode::Never || false_alarms_ >= kMaxFalseAlarms)
    return false;
  if (query_mode_ == QueryMode::ContextsAndArray) return true;
  if (!state_) return false;
  // If the firmware is dead our query would destroy the management channel, and with it the driver's own
  // request, which is the evidence. So where that request is about to be made, it goes first.
  const Recording& recording = recorder_.timeline().recording;
  const uint64_t timeout_ns = recording.timeout_ms.value_or(0) * kMillisecond;
  const bool imminent = timeout_ns != 0 && timeout_ns <= 5 * kSecond && !situation_.jobs.empty();
  return decided() || !imminent || elapsed(*unqueried_since_ns_, recording.end_ns) > 2 * timeout_ns;
}

void Watchdog::start_query() {
  unqueried_since_ns_.reset();
  const Timeline& timeline = recorder_.timeline();
  const uint32_t minor = timeline.clients.back().minor;
  auto helper =
      fork_helper([&] { return query_device(minor, query_mode_ == QueryMode::ContextsAndArray).SerializeAsString(); });
  if (!helper) return;
  pb::Event event;
  event.set_query_started(static_cast<uint32_t>(helper->pid));
  recorder_.add(now_ns(), event);
  query_ = std::move(*helper);
}

void Watchdog::take_query() {
  pb::Event event;
  if (event.mutable_query_answered()->ParseFromString(read_up_to(query_fd(), kMaxAnswerBytes).value_or(""))) {
    recorder_.add(now_ns(), event);
  }
  query_.reset();
}

void Watchdog::take_analysis() {
  if (!analysis_) return;
  const Result<Analysis> analysis = finish_analysis(*analysis_);
  analysis_.reset();
  if (!analysis) return show_notice_(analysis.error().message);
  state_ = analysis->state;
  if (analysis->state == Analysis::State::Healthy) {
    unqueried_since_ns_.reset();
    if (std::exchange(shown_, {}).empty()) return;
    show_notice_(++false_alarms_ < kMaxFalseAlarms
                     ? "verdict withdrawn: what had stalled has now finished"
                     : "verdict withdrawn again. Stalls with no known cause will not be reported until they time out; "
                       "use --stall to allow for jobs this long");
    return;
  }
  const bool muted =
      analysis->state == Analysis::State::Undetermined && false_alarms_ >= kMaxFalseAlarms && situation_.resets == 0;
  if (muted || analysis->key == shown_) return;
  shown_ = analysis->key;
  show_report_(analysis->text);
}

}  // namespace xdna
