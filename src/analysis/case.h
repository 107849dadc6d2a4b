#pragma once

#include "analysis/stream_review.h"

namespace xdna {

/// What every rule is given: the timeline, the review of its streams, and the questions that several rules ask.
struct Case {
  const Timeline& timeline;
  StreamReview streams;
  /// The first job to hang. Whatever hangs after it may be its fallout.
  std::optional<JobId> hung;

  /// The firmware's report on the hung job's context, if it gave one.
  [[nodiscard]] const Health* health() const;
  /// Whether the firmware answered a management request after the job had stalled.
  [[nodiscard]] bool firmware_alive() const;

  /// Whether the capture shows that the hung job was never handed to the firmware.
  [[nodiscard]] bool never_sent() const;
  /// The last interrupt on the job's channel while the firmware had it.
  [[nodiscard]] const Interrupt* interrupt_for(const Job& job) const;
  /// Until the job ended, or the capture did.
  [[nodiscard]] uint64_t until_ns(const Job& job) const;
  [[nodiscard]] BlamedProcess process_of(ClientId client) const;
  [[nodiscard]] JobCounts counts_of(const Query& query, const Query::Counters& counters) const;
};

Case open_case(const Timeline& timeline, const ReviewOptions& options);

/// Says that the diagnosis explains the hung job, if there is one, and adds what the capture shows of that job.
void explain_hung_job(const Case& facts, Diagnosis& diagnosis);

/// A run's findings, each with the run as its place.
std::vector<Finding> placed_findings(const Case& facts, const ReviewedRun& run);

/// Whether an interrupt is that of a mailbox channel, which the timeline knows by the low byte of its irq.
constexpr bool is_on_channel(const Interrupt& interrupt, uint8_t channel) {
  return static_cast<uint8_t>(interrupt.irq) == channel;
}

}  // namespace xdna
