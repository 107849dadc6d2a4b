#include "report/wording/words.h"

namespace xdna::wording {

Words words_for(const Finding& finding, const Diagnosis& diagnosis) {
  return std::visit([&](const auto& cause) { return words_for(cause, diagnosis); }, finding.cause);
}

std::string when(const Diagnosis& diagnosis, uint64_t time_ns) {
  return fmt::format("at {:.3f} s", static_cast<double>(elapsed(diagnosis.start_ns, time_ns)) / kSecond);
}

std::string job_title(const Place& place) {
  const std::string seq = place.seq ? fmt::format(", seq {}", *place.seq) : "";
  return fmt::format("Submission {} (pid {}, context {}{})", place.submission, place.pid, place.context, seq);
}

std::string counts_sentence(const Diagnosis& diagnosis, const JobCounts& counts) {
  return fmt::format("Asked {}, the driver counted {} submitted and {} completed in that context.",
                     when(diagnosis, counts.asked_ns), counts.submissions, counts.completions);
}

}  // namespace xdna::wording
