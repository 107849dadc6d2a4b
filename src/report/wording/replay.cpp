// How a replay compares with the capture that it was made from.
#include "report/wording/words.h"

namespace xdna::wording {
namespace {

std::string hang_text(uint32_t submission) {
  return submission != 0 ? fmt::format("submission {}", submission) : "the wait";
}

std::string verdicts_text(Verdict replayed, Verdict original) {
  if (replayed == original) return "the same verdict, " + name_of(replayed);
  return fmt::format("verdict {}, where the capture has {}", name_of(replayed), name_of(original));
}

std::string in_the_capture(const ReplayComparison& replay) {
  if (replay.same_job) return "as in the capture";
  if (!replay.original_hung_submission) return "though nothing hung in the capture";
  return "but in the capture it was " + hang_text(*replay.original_hung_submission);
}

}  // namespace

std::string replay_summary(const ReplayComparison& replay, Verdict verdict) {
  const std::string verdicts = verdicts_text(verdict, replay.original_verdict);
  if (replay.hung_submission) {
    return fmt::format("{} {}, {}, with {}", hang_text(*replay.hung_submission),
                       replay.offline ? "hangs on the array model" : "hung on the NPU", in_the_capture(replay),
                       verdicts);
  }
  const char* nothing = replay.offline ? "nothing is proved to hang on the array model" : "nothing hung on the NPU";
  if (!replay.original_hung_submission)
    return fmt::format("{}, and nothing hung in the capture; it has {}", nothing, verdicts);
  return fmt::format("{}, but {} hung in the capture; the replay has {}", nothing,
                     hang_text(*replay.original_hung_submission), verdicts);
}

}  // namespace xdna::wording
