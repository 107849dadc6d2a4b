#pragma once

#include "capture/writer.h"
#include "daemon/capture_store.h"
#include "daemon/history.h"
#include "daemon/log.h"
#include "daemon/metrics.h"
#include "record/watchdog.h"

namespace xdna {

/// Records every client of one loaded driver into bounded memory. When something stalls or fails, it writes out
/// what it holds and goes on adding to that capture until the trouble is over.
class FlightRecorder : private EventSink {
 public:
  static constexpr uint64_t kQuietNs = 3 * kSecond;
  /// Long enough for the slowest driver's timeout, and for the request that follows it.
  static constexpr uint64_t kLongestIncidentNs = 80 * kSecond;
  /// A stall with no known cause may be a slow job, so the journal hears of it only once it has lasted.
  static constexpr uint64_t kUnexplainedNs = 10 * kSecond;

  struct Options {
    Analyser analyser;
    QueryMode query_mode = QueryMode::Never;
    uint64_t window_bytes = 0;
    daemon_log::Write log;
    Clock clock = boot_clock;
  };
  FlightRecorder(Options options, Link link, const pb::Header& header, CaptureStore& store, Metrics& metrics);

  Recorder& recorder() { return recorder_; }
  void add_sources(std::vector<pollfd>& sources) const;
  /// Call after each poll. False when the collector has gone.
  bool check();
  /// Closes the capture that is open, if one is.
  void finish();

  /// Writes what is in memory as a capture: all of it for root, and else that user's part.
  [[nodiscard]] Result<> write_snapshot(Fd file, uint32_t uid) const;

 private:
  /// While there is one the timeline is not trimmed, so that the journal and the capture number jobs alike.
  struct Incident {
    Incident(Recorder& recorder, Watchdog::Options options)
        : watchdog(recorder, std::move(options)), begin_ns(recorder.now()) {}
    Watchdog watchdog;
    uint64_t begin_ns;
    std::optional<Analysis> analysis;
    std::optional<CaptureWriter> writer;
    std::string capture;
    bool logged = false, write_failed = false;
    /// The journal has named the capture, so it stays even if the verdict is withdrawn.
    bool capture_is_named = false;
  };

  void add(uint64_t time_ns, const pb::Event& event) override;
  void trim_at(uint64_t cut_ns, bool drop_stalled);
  void begin_incident();
  void take_notice(Incident& incident, const notice::Any& what);
  void take_verdict(Incident& incident, const Analysis& analysis);
  /// Unless it has one, or is part of a storm that has.
  void start_capture(Incident& incident, const Analysis& analysis);
  void log_verdict(Incident& incident);
  void note(Incident& incident, const Result<>& written) const;
  [[nodiscard]] bool is_over(const Incident& incident) const;
  void end_incident(Incident& incident);

  Options options_;
  uint64_t set_up_bytes_ = 0;
  CaptureStore& store_;
  Metrics& metrics_;
  History history_;
  std::unique_ptr<Incident> incident_;
  Recorder recorder_;
  /// Trouble up to the first has been looked at; up to the second it has been reported, and is still in memory.
  uint64_t examined_ns_ = 0, reported_ns_ = 0;
};

}  // namespace xdna
