#include "analysis/stream_review.h"

#include "analysis/carried_proof.h"
#include "analysis/loaded_design.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

/// This many jobs before a hung one share its budget.
constexpr size_t kJobsBeforeHang = 16;

std::span<const JobId> recent_jobs_of(const Context& context, std::optional<size_t> recent) {
  return std::span(context.jobs).last(std::min(context.jobs.size(), recent.value_or(SIZE_MAX)));
}

std::vector<JobId> jobs_to_review(const Timeline& timeline, std::optional<size_t> recent) {
  std::vector<JobId> jobs;
  for (const Context& context : timeline.contexts) {
    std::ranges::copy(recent_jobs_of(context, recent), std::back_inserter(jobs));
  }
  std::ranges::sort(jobs);
  return jobs;
}

/// No device ran a derived capture, whose jobs would run one after another.
bool follows_switch(const Timeline& timeline, JobId id) {
  const auto index = static_cast<size_t>(id);
  if (!timeline.recording.derived) return timeline[id].after_switch;
  return index != 0 && timeline.jobs[index - 1].context != timeline[id].context;
}

class Reviewer {
 public:
  Reviewer(const Timeline& timeline, const ReviewOptions& options)
      : timeline_(timeline),
        options_(options),
        source_(timeline, options.cores),
        survey_(timeline, jobs_to_review(timeline, options.recent_jobs), source_, options.step_budget) {}

  void review(const Context& context) {
    const std::span<const JobId> jobs = recent_jobs_of(context, options_.recent_jobs);
    loaded_.reset();
    reported_.clear();
    leaked_tokens_ = 0;
    history_known_ = jobs.size() == context.jobs.size() && context.created_ns != 0 && context.earlier_jobs == 0;
    if (!options_.recent_jobs) count_forgotten(context);
    const auto hangs = [&](JobId id) { return is_hung(timeline_, timeline_[id]); };
    auto next_hang = std::ranges::find_if(jobs, hangs);
    uint64_t since_ns = context.created_ns;
    for (auto id = jobs.begin(); id != jobs.end(); ++id) {
      const Job& job = timeline_[*id];
      if (next_hang < id) next_hang = std::find_if(id, jobs.end(), hangs);
      hung_ = next_hang == id;
      near_hang_ = next_hang != jobs.end() && std::cmp_less_equal(next_hang - id, kJobsBeforeHang);
      if (timeline_.lost_between(std::exchange(since_ns, job.submitted_ns), job.submitted_ns)) history_known_ = false;
      if (job.turn_ns != 0) lose_history();
      if (job.turn_ns != 0 || follows_switch(timeline_, *id)) note_switch();
      for (RunId run{*id, 0}; run.index < job.command_count && review(run); ++run.index) {
      }
      if (job.timed_out) {  // the driver has rebuilt the context
        loaded_.reset();
        leaked_tokens_ = 0;
        history_known_ = true;
      }
    }
  }

  StreamReview finish() {
    std::ranges::sort(review_.runs, {}, &ReviewedRun::id);
    review_.steps = survey_.steps() + steps_near_hang_ + other_steps_;
    return std::move(review_);
  }

 private:
  void note_switch() {
    if (loaded_) loaded_->note_switch();
    // Shipped models that leak a few tokens a run change context for each word that they write, and do not hang.
    leaked_tokens_ = 0;
  }

  void count_forgotten(const Context& context) {
    using enum SkipReason::Kind;
    if (context.forgotten_unsampled != 0) review_.skipped[{NotSampled}] += context.forgotten_unsampled;
    if (context.forgotten_streams != 0) review_.skipped[{LongAgo}] += context.forgotten_streams;
  }

  void lose_history() {
    history_known_ = false;
    if (loaded_ && !loaded_->is_pristine()) loaded_.reset();
  }

  bool skip(SkipReason::Kind reason, std::string error = {}) {
    ++review_.skipped[{reason, std::move(error)}];
    lose_history();
    return true;
  }

  /// False if the rest of the job cannot run.
  bool review(RunId id) {
    const RecordedStream recorded = stream_of(timeline_, id);
    if (recorded.blob == BlobId{}) return skip(SkipReason::Kind::NotSampled);
    const BlobId blob = design_of(timeline_, id);
    const Result<RunSource::Design>& design = source_.design(blob);
    if (!design) return skip(SkipReason::Kind::DesignUnreadable, design.error().message);
    if (!near_hang_ && !survey_.reached(blob, recorded.blob)) return skip(SkipReason::Kind::OutOfSteps);
    uint64_t& steps = near_hang_ ? steps_near_hang_ : other_steps_;
    const bool can_run = steps <= options_.step_budget;
    if (!can_run && !source_.has_read(recorded.blob)) return skip(SkipReason::Kind::OutOfSteps);
    const Result<RunShape> shape = source_.shape_of(id, steps);
    if (!shape) return skip(SkipReason::Kind::StreamUnreadable, shape.error().message);

    LoadedDesign& loaded =
        loaded_ && loaded_->blob() == blob ? *loaded_ : loaded_.emplace(blob, *design, source_, survey_);
    if (const CheckedRun* known = loaded.recall(id, *shape, hung_)) {
      if (hung_ || !known->findings.empty()) return record({id, *known, true}, *shape, recorded.exact);
      count(*known);
      history_known_ &= recorded.exact;
      return true;
    }
    if (can_run) return record(loaded.run(id, *shape, hung_, steps), *shape, recorded.exact);

    // What it does alone is all that we can still say.
    skip(SkipReason::Kind::OutOfSteps);
    const ShapeSurvey::Entry* alone = survey_.find(*shape);
    return alone == nullptr || keep({id, alone->run}, *shape);
  }

  void count(const CheckedRun& run) {
    if (run.outcome == Outcome::NotAnalysed) {
      ++review_.skipped[{SkipReason::Kind::ModelStopped, run.not_analysed}];
      return;
    }
    ++review_.checked;
    const size_t opaque = run.cores.opaque.size();
    const bool is_worse = !review_.cores || opaque > review_.cores->opaque.size();
    if (is_worse && run.cores.executed + opaque != 0) review_.cores = {run.cores.executed, run.cores.opaque};
  }

  /// Runs that are recalled never reach the model's own count.
  void count_tokens(CheckedRun& run) {
    for (Finding& finding : run.findings) {
      auto* cause = std::get_if<causes::LeakedTokens>(&finding.cause);
      if (cause == nullptr) continue;
      const uint64_t before = std::exchange(leaked_tokens_, leaked_tokens_ + cause->leak.in_run);
      cause->leak.since_load = leaked_tokens_;
      const bool may_be_stopped = hung_ || timeline_.recording.derived;
      const bool stops = before < kMaxUnawaitedTokens && cause->leak.stops_array() && may_be_stopped;
      finding.severity = stops ? Severity::Defect : Severity::Hazard;
      if (stops) std::ranges::stable_sort(run.findings, {}, &Finding::severity);
      return;
    }
  }

  bool record(ReviewedRun run, const RunShape& shape, bool exact) {
    count(run.checked);
    count_tokens(run.checked);
    run.certain &= history_known_;
    const bool stopped = run.checked.stopped();
    history_known_ &= exact && !stopped;
    if (stopped) loaded_.reset();
    return keep(std::move(run), shape, exact);
  }

  bool keep(ReviewedRun run, const RunShape& shape, bool exact = false) {
    CheckedRun& checked = run.checked;
    if (timeline_[run.id.job].state == ErtState::Completed) {
      // The device finished it. An earlier run that we did not see may have set up what we miss, and where only the
      // cores make it stall, we have followed them wrongly.
      if (!run.certain) std::erase_if(checked.findings, depends_on_earlier_runs);
      std::erase_if(checked.findings, [](const Finding& found) { return found.kind() == FindingKind::SharedArbiter; });
      if (checked.stall_needs_cores) std::erase_if(checked.findings, is_stall);
    }
    run.certain &= exact;
    const bool ends_job = checked.outcome == Outcome::Deadlock && hung_;
    const bool is_news = !checked.findings.empty() &&
                         reported_.emplace(shape, checked.findings.front().severity, checked.outcome).second;
    if (hung_ || is_news) review_.runs.push_back(std::move(run));
    return !ends_job;
  }

  const Timeline& timeline_;
  const ReviewOptions& options_;
  RunSource source_;
  ShapeSurvey survey_;
  StreamReview review_;
  uint64_t steps_near_hang_ = 0, other_steps_ = 0;

  // Of the context under review.
  std::optional<LoadedDesign> loaded_;
  bool history_known_ = true;
  uint64_t leaked_tokens_ = 0;
  std::set<std::tuple<RunShape, Severity, Outcome>> reported_;

  // Of the job under review.
  bool hung_ = false, near_hang_ = false;
};

}  // namespace

StreamReview review_streams(const Timeline& timeline, const ReviewOptions& options) {
  Reviewer reviewer(timeline, options);
  for (const Context& context : timeline.contexts) reviewer.review(context);
  StreamReview review = reviewer.finish();
  if (options.cores == Cores::Executed) add_carried_proof(timeline, review);
  return review;
}

}  // namespace xdna
