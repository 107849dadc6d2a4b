#include "daemon/flight_recorder.h"

#include <malloc.h>

#include "base/text.h"
#include "capture/writer.h"
#include "daemon/excerpt.h"
#include "daemon/service.h"
#include "daemon/trim.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

constexpr uint64_t kQuietNs = 3 * kSecond;
/// Long enough for the slowest driver's timeout, and for the request that follows it.
constexpr uint64_t kLongestIncidentNs = 80 * kSecond;
/// A stall with no known cause may be a slow job, so the journal hears of it only once it has lasted.
constexpr uint64_t kDoubtNs = 10 * kSecond;

std::string kind_of(const Analysis& analysis) { return fmt::format("{} in {}", analysis.verdict, analysis.program); }

void close_capture(CaptureWriter& writer, uint64_t time_ns) {
  pb::Event event;
  event.mutable_end();
  writer.add(time_ns, event);
}

}  // namespace

FlightRecorder::FlightRecorder(const RecordOptions& options, uint64_t window_bytes, CollectorLink link,
                               const pb::Header& header, CaptureStore& store, Metrics& metrics)
    : options_(options),
      window_bytes_(window_bytes),
      store_(store),
      metrics_(metrics),
      recorder_(std::move(link), *this, header, false),
      found_(recorder_, 0) {}

void FlightRecorder::add(uint64_t time_ns, const pb::Event& event) {
  history_.add(time_ns, event);
  metrics_.add(time_ns, event);
  if (!incident_) return;
  if (auto& writer = incident_->writer) writer->add(time_ns, event);
}

void FlightRecorder::add_sources(std::vector<pollfd>& sources) {
  sources.push_back({recorder_.link().fd(), POLLIN, 0});
  if (incident_) incident_->watchdog.add_sources(sources);
}

void FlightRecorder::trim_at(uint64_t cut_ns, bool drop_stalled) {
  history_ = trim(history_, recorder_.timeline(), cut_ns, drop_stalled);
  recorder_.restart(history_.blobs(), [&](EventSink& sink) { history_.write(recorder_.timeline(), {}, sink); });
  // What is left beyond half a window is the set-up of live clients, which no trimming can shrink.
  set_up_weight_ = elapsed(window_bytes_ / 2, history_.weight(recorder_.timeline()));
  malloc_trim(0);
}

bool FlightRecorder::check() {
  const bool collecting = !readable(recorder_.link().fd()) || recorder_.receive();
  found_.check();
  const Timeline& timeline = recorder_.timeline();
  if (!incident_ && latest_trouble_ns(timeline) > examined_ns_) begin_incident();
  if (incident_) {
    Incident& incident = *incident_;
    incident.watchdog.check();
    if (incident.writer) note(incident, incident.writer->flush_if_due());
    if (elapsed(incident.begin_ns, now_ns()) > kDoubtNs) log_verdict(incident);
    if (is_over(incident)) end_incident(incident);
  } else if (history_.weight(timeline) > window_bytes_ + set_up_weight_) {
    trim_at(history_.time_at_weight(timeline, window_bytes_ / 2), false);
  }
  return collecting;
}

void FlightRecorder::begin_incident() {
  // The verdict is the earliest cause in a capture, so one that has been reported must not be in the next.
  if (reported_ns_ != 0) trim_at(std::exchange(reported_ns_, 0), true);
  incident_ = std::make_unique<Incident>(
      recorder_, Watchdog::Options{options_.analyser,
                                   options_.query_mode,
                                   {},
                                   [this](const Analysis& analysis) { take_verdict(*incident_, analysis); },
                                   [this](std::string_view text) {
                                     // A verdict that the journal never had needs no withdrawing.
                                     if (incident_->logged || !incident_->analysis) journal(Priority::Info, text);
                                   },
                                   [this] {
                                     if (incident_->writer) note(*incident_, incident_->writer->sync());
                                   }});
}

void FlightRecorder::note(Incident& incident, const Result<>& written) {
  if (!written && !std::exchange(incident.write_failed, true))
    journal(Priority::Error, fmt::format("the capture {} is cut short or missing: {}", printable(incident.capture),
                                         written.error().message));
}

void FlightRecorder::take_verdict(Incident& incident, const Analysis& analysis) {
  incident.analysis = analysis;
  incident.logged = false;
  if (!incident.writer && store_.storm(kind_of(analysis), now_ns()).capture.empty()) {
    const Timeline& timeline = recorder_.timeline();
    auto created = store_.create(history_.weight(timeline));
    if (created) {
      incident.capture = created->path;
      CaptureWriter& writer = incident.writer.emplace(std::move(created->file), recorder_.header(), created->room);
      // Later events may name any blob that is still known.
      std::set<uint32_t> blobs;
      for (const auto& [id, blob] : timeline.compressed_blobs) blobs.insert(static_cast<uint32_t>(id));
      history_.write(timeline, blobs, writer);
      note(incident, writer.sync());
    } else {
      note(incident, tl::unexpected(created.error()));
    }
  }
  if (analysis.state != Analysis::State::Undetermined) log_verdict(incident);
}

void FlightRecorder::log_verdict(Incident& incident) {
  if (!incident.analysis || incident.watchdog.shown().empty() || std::exchange(incident.logged, true)) return;
  const CaptureStore::Storm& storm = store_.storm(kind_of(*incident.analysis), now_ns());
  if (storm.capture.empty()) {
    journal(Priority::Warning,
            incident.analysis->text + (incident.writer ? "The capture is " + printable(incident.capture) : ""));
  } else if (std::has_single_bit(storm.failures)) {
    journal(Priority::Warning, fmt::format("{} again, {} so far. The first is in {}", kind_of(*incident.analysis),
                                           count_text(storm.failures + 1, "time"), printable(storm.capture)));
  }
}

bool FlightRecorder::is_over(const Incident& incident) const {
  const Timeline& timeline = recorder_.timeline();
  const uint64_t age_ns = elapsed(incident.begin_ns, now_ns());
  const uint64_t weight = history_.weight(timeline);
  if (age_ns > kLongestIncidentNs || weight > 3 * window_bytes_ + set_up_weight_) return true;
  if (incident.watchdog.busy()) return false;
  if (weight > 2 * window_bytes_ + set_up_weight_) return true;
  const bool resetting = !timeline.timeouts.empty() && timeline.timeouts.back().end_ns == 0;
  const bool in_doubt = !incident.watchdog.decided() && !stalled_calls(timeline).empty();
  return !resetting && !in_doubt && stalled_jobs(timeline).empty() &&
         elapsed(latest_trouble_ns(timeline), timeline.recording.end_ns) > kQuietNs && age_ns > kQuietNs;
}

void FlightRecorder::end_incident(Incident& incident) {
  examined_ns_ = recorder_.timeline().recording.end_ns;
  if (incident.writer) {
    close_capture(*incident.writer, examined_ns_);
    note(incident, incident.writer->sync());
  }
  if (incident.analysis && !incident.watchdog.shown().empty()) {
    log_verdict(incident);
    reported_ns_ = examined_ns_;
    metrics_.count_verdict(incident.analysis->verdict);
    CaptureStore::Storm& storm = store_.storm(kind_of(*incident.analysis), now_ns());
    ++storm.failures;
    if (storm.capture.empty()) storm.capture = incident.capture;
    // It began as something new, and turned out to be part of a storm.
    if (storm.capture != incident.capture) unlink(incident.capture.c_str());
  } else {
    unlink(incident.capture.c_str());
  }
  incident_.reset();
}

void FlightRecorder::finish() {
  if (!incident_) return;
  incident_->watchdog.finish();
  end_incident(*incident_);
}

Result<> FlightRecorder::write_snapshot(Fd file, uint32_t uid) const {
  const Timeline& timeline = recorder_.timeline();
  pb::Header header = recorder_.header();
  if (uid != 0) header.set_scope(pb::Header::USER);
  const History own = uid != 0 ? excerpt_for(history_, timeline, uid) : History();
  const History& history = uid != 0 ? own : history_;
  CaptureWriter writer(std::move(file), header);
  history.write(timeline, history.blobs(), writer);
  close_capture(writer, timeline.recording.end_ns);
  return writer.flush();
}

}  // namespace xdna
