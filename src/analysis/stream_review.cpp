#include "analysis/stream_review.h"

#include <set>

#include "formats/patches.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

/// For the whole capture; a few seconds of work. Hung jobs have as much again of their own.
constexpr uint64_t kStepBudget = 200'000'000;
constexpr size_t kMaxDesigns = 256;

struct Design {
  DesignChecker fresh;
  Hash fresh_fingerprint;
};

/// Whether what an earlier run left in the array could make the finding untrue.
bool depends_on_earlier_runs(const Finding& finding) {
  const FindingKind kind = finding.kind();
  return kind == FindingKind::Deadlock || kind == FindingKind::PossibleDeadlock ||
         kind == FindingKind::UnpatchedDescriptor || kind == FindingKind::BadDescriptor;
}

class Reviewer {
 public:
  explicit Reviewer(const Timeline& timeline) : timeline_(timeline) {}

  void review(const Context& context, size_t first_job) {
    current_.reset();
    memo_.clear();
    reported_.clear();
    history_known_ = first_job == 0 && context.created_ns != 0 && context.earlier_jobs == 0;
    uint64_t since_ns = context.created_ns;
    for (size_t i = first_job; i < context.jobs.size(); ++i) {
      const Job& job = timeline_[context.jobs[i]];
      if (timeline_.lost_between(std::exchange(since_ns, job.submitted_ns), job.submitted_ns)) history_known_ = false;
      switched_ |= job.after_switch && !pristine();
      const bool hung = is_hung(timeline_, job);
      for (uint32_t index = 0; index < job.command_count && review({context.jobs[i], index}, hung); ++index) {
      }
      if (job.timed_out) {  // the driver has rebuilt the context
        current_.reset();
        history_known_ = true;
      }
    }
  }

  StreamReview finish() {
    std::ranges::sort(review_.runs, {}, &ReviewedRun::id);
    return std::move(review_);
  }

 private:
  struct Current {
    BlobId blob;
    const Design* design;
    DesignChecker checker;
    Hash fingerprint;
  };
  using RunKey = std::pair<BlobId, std::vector<std::optional<uint64_t>>>;

  [[nodiscard]] bool pristine() const {
    return !current_ || current_->fingerprint == current_->design->fresh_fingerprint;
  }

  const Result<Design>& design(BlobId blob) {
    const auto load = [&]() -> Result<Design> {
      if (designs_.size() >= kMaxDesigns) return fail("the capture has more than {} designs", kMaxDesigns);
      const Bytes image = TRY(timeline_.blob(blob));
      DesignChecker checker(TRY(parse_pdi(image)));
      const Hash fingerprint = checker.fingerprint();
      return Design{std::move(checker), fingerprint};
    };
    auto found = designs_.find(blob);
    if (found == designs_.end()) found = designs_.emplace(blob, load()).first;
    return found->second;
  }

  /// The one FastFlowLM layer design that the run's process has loaded.
  std::optional<flm::LayerSignature> layer_design(ClientId client) {
    std::optional<flm::LayerSignature> layer;
    for (const Context& context : timeline_.contexts) {
      if (context.client != client || context.pdis.empty() || !design(context.pdis.front())) continue;
      const auto& found = design(context.pdis.front())->fresh.signature().layer;
      if (found && layer && found->shape != layer->shape) return std::nullopt;
      if (found) layer = found;
    }
    return layer;
  }

  bool skip(SkipReason::Kind reason, std::string error = {}) {
    ++review_.skipped[{reason, std::move(error)}];
    history_known_ = false;
    if (!pristine()) current_.reset();
    return true;
  }

  /// False if the rest of the job cannot run.
  bool review(RunId id, bool hung) {
    const RecordedStream recorded = stream_of(timeline_, id);
    if (recorded.blob == BlobId{}) return skip(SkipReason::Kind::NotSampled);
    const BlobId design_blob = design_of(timeline_, id);
    const Result<Design>& loaded = design(design_blob);
    if (!loaded) return skip(SkipReason::Kind::DesignUnreadable, loaded.error().message);
    if (!current_ || current_->blob != design_blob) {
      current_.emplace(Current{design_blob, &*loaded, loaded->fresh, loaded->fresh_fingerprint});
      switched_ = false;
    }
    Current& current = *current_;

    if (const auto patched = patched_.find(recorded.blob); patched != patched_.end() && !hung) {
      const RunKey key{recorded.blob, buffers_of(timeline_, id, patched->second).sizes};
      if (memo_.contains({design_blob, key, current.fingerprint})) {
        ++review_.checked;
        return true;
      }
    }
    if (steps_[hung ? 1 : 0] > kStepBudget) return skip(SkipReason::Kind::OutOfSteps);
    const auto bytes = timeline_.blob(recorded.blob);
    steps_[hung ? 1 : 0] += bytes ? bytes->size() / 16 : 0;
    const auto stream = bytes.and_then([](const Bytes& data) { return parse_txn(data); });
    if (!stream) return skip(SkipReason::Kind::StreamUnreadable, stream.error().message);
    const Buffers buffers = buffers_of(timeline_, id, patched_[recorded.blob] = patched_arguments(*stream));
    return check(current, id, recorded, *stream, buffers, hung);
  }

  bool check(Current& current, RunId id, RecordedStream recorded, const Txn& stream, const Buffers& buffers,
             bool hung) {
    const Job& job = timeline_[id.job];
    const auto layer =
        current.checker.signature().attention ? layer_design(timeline_[job.context].client) : std::nullopt;
    CheckedRun run = current.checker.check(stream, buffers, layer);
    steps_[hung ? 1 : 0] += run.steps + 1000;
    bool known = history_known_;
    // A switch may have reloaded the design or left it as it was: a deadlock must hold either way.
    if (known && switched_ && run.stall)
      known = DesignChecker(current.design->fresh).check(stream, buffers).outcome == Outcome::Deadlock;
    if (!known && job.state == ErtState::Completed) {
      // The device finished it, and an earlier run that we did not see may have set up what we miss.
      std::erase_if(run.findings, depends_on_earlier_runs);
    }

    const RunKey key{recorded.blob, buffers.sizes};
    const Hash before = std::exchange(current.fingerprint, current.checker.fingerprint());
    const bool stopped = run.stall || run.outcome == Outcome::NotAnalysed;
    const bool ends_job = run.outcome == Outcome::Deadlock && hung;
    if (!stopped && before == current.fingerprint) memo_.insert({current.blob, key, before});
    if (run.outcome == Outcome::NotAnalysed) {
      ++review_.skipped[{SkipReason::Kind::ModelStopped, run.not_analysed}];
    } else {
      ++review_.checked;
    }
    const bool is_news = !run.findings.empty() && reported_.insert(key).second;
    if (hung || is_news) review_.runs.push_back({id, std::move(run), known && recorded.exact});
    history_known_ &= recorded.exact && !stopped;
    if (stopped) current_.reset();
    return !ends_job;
  }

  const Timeline& timeline_;
  StreamReview review_;
  std::array<uint64_t, 2> steps_{};  // on jobs that ended, and on those that hung
  std::map<BlobId, Result<Design>> designs_;
  std::map<BlobId, std::map<uint32_t, uint64_t>> patched_;

  // Of the context under review.
  std::optional<Current> current_;
  bool history_known_ = true, switched_ = false;
  /// Runs that left the array as they found it, and so need not be run again from that state.
  std::set<std::tuple<BlobId, RunKey, Hash>> memo_;
  std::set<RunKey> reported_;
};

}  // namespace

StreamReview review_streams(const Timeline& timeline, std::optional<size_t> recent) {
  Reviewer reviewer(timeline);
  for (const Context& context : timeline.contexts) {
    reviewer.review(context, context.jobs.size() - std::min(context.jobs.size(), recent.value_or(SIZE_MAX)));
  }
  return reviewer.finish();
}

}  // namespace xdna
