#pragma once

#include "diagnose/stream_review.h"

namespace xdna {

/// What every rule is given.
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
  [[nodiscard]] Report::Process process_of(ClientId client) const;

  /// "submission 3 (pid 41, context 1, seq 2)".
  [[nodiscard]] std::string describe_job(JobId job) const;
  /// Seconds into the capture: "at 1.204 s".
  [[nodiscard]] std::string when(uint64_t time_ns) const;
};

Case open_case(const Timeline& timeline, std::optional<size_t> recent_jobs);

/// Adds what the capture shows of the hung job: how far it got, and what the driver and the firmware then did.
void describe_hang(const Case& facts, Report& report);

/// A run's findings, each with the run as its place.
std::vector<Finding> placed_findings(const Case& facts, const ReviewedRun& run);

// One rule a file. Each gives a report if its verdict holds; `diagnose` chooses among them.
std::optional<Report> find_firmware_hang(const Case& facts);
std::optional<Report> find_dma_mismatch(const Case& facts);
std::optional<Report> find_unsignalled_fence(const Case& facts);
std::optional<Report> find_failed_command(const Case& facts);
std::optional<Report> find_iommu_fault(const Case& facts);
std::optional<Report> find_power_transition(const Case& facts);
std::optional<Report> find_slow_command(const Case& facts);
std::optional<Report> find_held_job(const Case& facts);
std::optional<Report> find_uncollected_response(const Case& facts);
std::optional<Report> find_inherited_hang(const Case& facts);
std::optional<Report> find_refused_client(const Case& facts);
std::optional<Report> find_unexplained_hang(const Case& facts);

}  // namespace xdna
