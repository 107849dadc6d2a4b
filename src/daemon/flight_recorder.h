#pragma once

#include "capture/writer.h"
#include "daemon/capture_store.h"
#include "daemon/history.h"
#include "daemon/metrics.h"
#include "record/found.h"
#include "record/session.h"

namespace xdna {

/// Records every client of one loaded driver into bounded memory. When something stalls or fails, it writes out
/// what it holds and goes on adding to that capture until the trouble is over.
class FlightRecorder : private EventSink {
 public:
  FlightRecorder(const RecordOptions& options, uint64_t window_bytes, CollectorLink link, const pb::Header& header,
                 CaptureStore& store, Metrics& metrics);

  void add_sources(std::vector<pollfd>& sources);
  /// Call after each poll. False when the collector has gone.
  bool check();
  /// Closes the capture that is open, if one is.
  void finish();

  /// Writes what is in memory as a capture: all of it for root, and else that user's part.
  [[nodiscard]] Result<> write_snapshot(Fd file, uint32_t uid) const;

 private:
  /// While there is one the timeline is not trimmed, so that the journal and the capture number jobs alike.
  struct Incident {
    Incident(Recorder& recorder, Watchdog::Options options) : watchdog(recorder, std::move(options)) {}
    Watchdog watchdog;
    uint64_t begin_ns = now_ns();
    std::optional<Analysis> analysis;
    std::optional<CaptureWriter> writer;
    std::string capture;
    bool logged = false, write_failed = false;
  };

  void add(uint64_t time_ns, const pb::Event& event) override;
  void trim_at(uint64_t cut_ns, bool drop_stalled);
  void begin_incident();
  void take_verdict(Incident& incident, const Analysis& analysis);
  void log_verdict(Incident& incident);
  static void note(Incident& incident, const Result<>& written);
  [[nodiscard]] bool is_over(const Incident& incident) const;
  void end_incident(Incident& incident);

  const RecordOptions& options_;
  uint64_t window_bytes_, set_up_weight_ = 0;
  CaptureStore& store_;
  Metrics& metrics_;
  History history_;
  std::unique_ptr<Incident> incident_;
  Recorder recorder_;
  FoundProcesses found_;
  /// Trouble up to the first has been looked at; up to the second it has been reported, and is still in memory.
  uint64_t examined_ns_ = 0, reported_ns_ = 0;
};

}  // namespace xdna
