#include "replay/replay.h"

#include "base/file.h"
#include "base/temp_folder.h"
#include "base/text.h"
#include "diagnose/diagnose.h"
#include "replay/as_capture.h"
#include "replay/confine.h"
#include "replay/minimize.h"

namespace xdna {
namespace {

/// Each hangs the device, and takes the driver's timeout to recover from.
constexpr uint32_t kMaxDeviceAttempts = 200;

class Replayer {
 public:
  Replayer(const ReplayOptions& options, std::string capture) : options_(options), capture_(std::move(capture)) {}

  Result<Attempt> attempt(const pb::Plan& plan) {
    if (options_.offline) return attempt_on_model(plan);
    options_.progress(fmt::format("attempt {} on the NPU: {}, {}", ++attempts_, count_text(count_runs(plan), "run"),
                                  count_text(count_ops(plan), "op")));
    return device_.attempt(plan, capture_);
  }

  /// Shrinks `plan`, and leaves in `last` the attempt on the result.
  Result<> shrink_plan(pb::Plan& plan, Attempt& last) {
    const Attempt modelled = attempt_on_model(plan);
    if (!last.hung_step && modelled.report.verdict != Verdict::DmaMismatch) {
      return fail("there is nothing to minimize: the replay did not hang, and has no defect{}",
                  options_.offline ? ". The model does not show this hang, so leave out --offline" : "");
    }
    // The model is quick and harmless, so it does the search wherever it sees the trouble too.
    if (!last.hung_step || last.hung_step == modelled.hung_step) {
      plan = TRY(minimize(plan, modelled, false,
                          [](const pb::Plan& smaller) -> Result<Attempt> { return attempt_on_model(smaller); }));
      last = last.hung_step ? TRY(attempt(plan)) : attempt_on_model(plan);
      return {};
    }
    plan = TRY(minimize(plan, last, true, [&](const pb::Plan& smaller) -> Result<Attempt> {
      pb::Plan padded = smaller;
      // Past the limit every cut is taken to fail, which keeps those made so far.
      return attempts_ < kMaxDeviceAttempts && confine(padded) ? attempt(smaller) : Attempt{};
    }));
    last = TRY(attempt(plan));
    return {};
  }

  /// Keeps the recording of the last attempt, or the plan itself where no device ran it.
  [[nodiscard]] Result<> keep(const pb::Plan& plan, const Attempt& last) const {
    Fd file = TRY(open_output(options_.output, 0600));
    if (last.report.source && last.report.source->derived) return write_capture(plan, std::move(file));
    const Bytes recorded = TRY(read_file(capture_, SIZE_MAX - 1));
    return write_all(file.get(), recorded);
  }

 private:
  const ReplayOptions& options_;
  std::string capture_;
  DeviceAttempts device_;
  uint32_t attempts_ = 0;
};

/// Where the capture hung: in a submission, or (0) in a wait. A derived capture hangs where the model says.
std::optional<uint32_t> hang_of(const Report& report) {
  if (report.orphan_call) return 0;
  const bool proved = report.source && report.source->derived && report.verdict == Verdict::DmaMismatch &&
                      report.confidence == Confidence::Proven;
  return proved ? report.submission : report.hung_submission;
}

std::string outcome_text(const Report& original, const Report& again, const Report::Replay& result) {
  const auto where = [](uint32_t submission) {
    return submission != 0 ? fmt::format("submission {}", submission) : "the wait";
  };
  const char* hung = result.offline ? "hangs on the array model" : "hung on the NPU";
  const std::string verdicts =
      original.verdict == again.verdict
          ? "the same verdict, " + name_of(again.verdict)
          : fmt::format("verdict {}, where the capture has {}", name_of(again.verdict), name_of(original.verdict));
  if (result.hung_submission) {
    const std::string before =
        result.same_job ? "as in the capture"
                        : (hang_of(original) ? "but in the capture it was " + where(hang_of(original).value_or(0))
                                             : "though nothing hung in the capture");
    return fmt::format("{} {}, {}, with {}", where(*result.hung_submission), hung, before, verdicts);
  }
  const std::string nothing =
      result.offline ? "nothing is proved to hang on the array model" : "nothing hung on the NPU";
  if (result.same_job) return fmt::format("{}, and nothing hung in the capture; it has {}", nothing, verdicts);
  return fmt::format("{}, but {} hung in the capture; the replay has {}", nothing, where(hang_of(original).value_or(0)),
                     verdicts);
}

}  // namespace

Result<Report> replay(const Timeline& timeline, const ReplayOptions& options) {
  const Report original = diagnose(timeline);
  ReplayChoice choice = options.choice;
  // A capture that we write may go to a device later.
  choice.needs_code = !options.offline || !options.output.empty() || !choice.xclbins.empty();
  ReplayPlan planned = TRY(plan_from_capture(timeline, original, choice));
  pb::Plan& plan = planned.plan;
  plan.set_repeat(options.repeat);
  plan.set_timeout_ms(options.timeout_ms);
  if (!options.offline) {
    TRY(confine(plan));
    TRY(options.confirm());
  }

  const TempFolder folder = TRY(TempFolder::make());
  Replayer replayer(options, folder.path("replay.xtrace"));
  Attempt last = TRY(replayer.attempt(plan));
  Report::Replay result;
  result.runs = count_runs(plan);
  result.ops = count_ops(plan);
  if (options.minimize) {
    TRY(replayer.shrink_plan(plan, last));
    result.minimized = {count_runs(plan), count_ops(plan), last.hung_step.has_value()};
  }
  if (!options.output.empty()) TRY(replayer.keep(plan, last));

  Report& report = last.report;
  result.offline = report.source && report.source->derived;
  result.left_out = planned.left_out;
  result.original_verdict = original.verdict;
  if (last.hung_step) result.hung_submission = at(plan.steps(), *last.hung_step).origin();
  result.same_job = result.hung_submission == hang_of(original);
  result.reproduced = result.same_job && original.verdict == report.verdict;
  result.summary = outcome_text(original, report, result);
  report.replay = std::move(result);
  return std::move(report);
}

}  // namespace xdna
