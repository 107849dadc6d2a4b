#pragma once

#include "report/stats_report.h"

namespace xdna {

/// What `top` shows of the end of a timeline.
class TopView {
 public:
  /// Times are over the last `window_ns`.
  TopView(const Timeline& timeline, uint64_t window_ns);

  /// `incidents` has a line for each, the latest first.
  [[nodiscard]] std::string text(const std::vector<std::string>& incidents) const;
  [[nodiscard]] Json json(const std::vector<std::string>& incidents) const;

 private:
  struct ContextRow {
    uint32_t pid = 0, handle = 0;
    std::string program, design;
    uint64_t jobs = 0, busy_ns = 0, in_flight = 0, oldest_ns = 0;
  };

  Stats stats_;
  std::vector<ContextRow> contexts_;
  uint64_t in_flight_ = 0, oldest_ns_ = 0;
};

/// "dma-mismatch in flm (pid 41), 12.0 s ago", for an incident whose trouble began that long ago.
std::string incident_line(const Conclusion& incident, uint64_t ago_ns);

/// "The trouble began 12.0 s ago. Now 1 job is in flight, for 12.0 s."
std::string present_sentence(const Timeline& timeline, const Report& report);

}  // namespace xdna
