#include "daemon/flight_recorder.h"

#include <malloc.h>

#include "capture/writer.h"
#include "daemon/excerpt.h"
#include "daemon/trim.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

void close_capture(CaptureWriter& writer, uint64_t time_ns) {
  pb::Event event;
  event.mutable_end();
  writer.add(time_ns, event);
}

}  // namespace

FlightRecorder::FlightRecorder(Options options, Link link, const pb::Header& header, CaptureStore& store,
                               Metrics& metrics)
    : options_(std::move(options)),
      store_(store),
      metrics_(metrics),
      recorder_(std::move(link), *this, header, {.keep_joins = true, .clock = options_.clock}) {}

void FlightRecorder::add(uint64_t time_ns, const pb::Event& event) {
  history_.add(time_ns, event);
  metrics_.add(time_ns, event);
  if (!incident_) return;
  if (auto& writer = incident_->writer) writer->add(time_ns, event);
}

void FlightRecorder::add_sources(std::vector<pollfd>& sources) const {
  recorder_.add_sources(sources);
  if (incident_) incident_->watchdog.add_sources(sources);
}

void FlightRecorder::trim_at(uint64_t cut_ns, bool drop_stalled) {
  history_ = trim(history_, recorder_.timeline(), recorder_.joins(), cut_ns, drop_stalled);
  recorder_.restart(history_.blobs(), [&](EventSink& sink) { history_.write(recorder_.timeline(), {}, sink); });
  // What is left beyond half a window is the set-up of live clients, which no trimming can shrink.
  set_up_bytes_ = elapsed(options_.window_bytes / 2, history_.memory_bytes(recorder_.timeline()));
  malloc_trim(0);
}

bool FlightRecorder::check() {
  recorder_.check();
  const Timeline& timeline = recorder_.timeline();
  if (!incident_ && latest_trouble_ns(timeline) > examined_ns_) begin_incident();
  if (incident_) {
    Incident& incident = *incident_;
    incident.watchdog.check();
    if (incident.writer) note(incident, incident.writer->flush_if_due());
    if (elapsed(incident.begin_ns, recorder_.now()) > kUnexplainedNs) log_verdict(incident);
    if (is_over(incident)) end_incident(incident);
  } else if (history_.memory_bytes(timeline) > options_.window_bytes + set_up_bytes_) {
    trim_at(history_.start_of_last(timeline, options_.window_bytes / 2), false);
  }
  return recorder_.collecting();
}

void FlightRecorder::begin_incident() {
  // The verdict is the earliest cause in a capture, so one that has been reported must not be in the next.
  if (reported_ns_ != 0) trim_at(std::exchange(reported_ns_, 0), true);
  const auto sync = [this] {
    if (incident_->writer) note(*incident_, incident_->writer->sync());
  };
  const Watchdog::Options watching{.analyser = options_.analyser,
                                   .query_mode = options_.query_mode,
                                   .tell = [this](const notice::Any& what) { take_notice(*incident_, what); },
                                   .sync = sync};
  incident_ = std::make_unique<Incident>(recorder_, watching);
}

void FlightRecorder::take_notice(Incident& incident, const notice::Any& what) {
  if (const auto* live = std::get_if<notice::LiveVerdict>(&what)) take_verdict(incident, live->analysis);
  if (const auto* trouble = std::get_if<notice::Trouble>(&what)) options_.log(*trouble);
  // A verdict that the journal never had needs no withdrawing.
  const auto* withdrawn = std::get_if<notice::VerdictWithdrawn>(&what);
  if (withdrawn != nullptr && incident.logged) options_.log(*withdrawn);
}

void FlightRecorder::note(Incident& incident, const Result<>& written) const {
  if (written || std::exchange(incident.write_failed, true)) return;
  options_.log(notice::CaptureCutShort{incident.capture, written.error()});
}

void FlightRecorder::take_verdict(Incident& incident, const Analysis& analysis) {
  incident.analysis = analysis;
  incident.logged = false;
  if (analysis.state != Analysis::State::Undetermined) return log_verdict(incident);
  // It may be only a slow job, which is not worth an older capture. Its events stay in memory meanwhile.
  if (store_.has_room(history_.memory_bytes(recorder_.timeline()))) start_capture(incident, analysis);
}

void FlightRecorder::start_capture(Incident& incident, const Analysis& analysis) {
  if (incident.writer || !store_.storm(analysis.culprits, recorder_.now()).capture.empty()) return;
  const Timeline& timeline = recorder_.timeline();
  auto created = store_.create(history_.memory_bytes(timeline));
  if (!created) return note(incident, tl::unexpected(created.error()));
  incident.capture = created->path;
  CaptureWriter& writer = incident.writer.emplace(std::move(created->file), recorder_.header(), created->room);
  // Later events may name any blob that is still known.
  std::set<uint32_t> blobs;
  for (const auto& [id, blob] : timeline.compressed_blobs) blobs.insert(static_cast<uint32_t>(id));
  history_.write(timeline, blobs, writer);
  note(incident, writer.sync());
}

void FlightRecorder::log_verdict(Incident& incident) {
  if (!incident.analysis || incident.watchdog.shown().empty() || std::exchange(incident.logged, true)) return;
  const Analysis& analysis = *incident.analysis;
  start_capture(incident, analysis);
  const CaptureStore::Storm& storm = store_.storm(analysis.culprits, recorder_.now());
  if (storm.capture.empty()) {
    options_.log(daemon_log::Incident{analysis, incident.capture});
    incident.capture_is_named = true;
  } else if (std::has_single_bit(storm.failures)) {
    options_.log(daemon_log::IncidentRepeated{analysis, storm.failures + 1, storm.capture});
  }
}

bool FlightRecorder::is_over(const Incident& incident) const {
  const Timeline& timeline = recorder_.timeline();
  const uint64_t age_ns = elapsed(incident.begin_ns, recorder_.now());
  const uint64_t held = history_.memory_bytes(timeline);
  if (age_ns > kLongestIncidentNs || held > 3 * options_.window_bytes + set_up_bytes_) return true;
  if (incident.watchdog.busy()) return false;
  if (held > 2 * options_.window_bytes + set_up_bytes_) return true;
  const bool resetting = !timeline.timeouts.empty() && timeline.timeouts.back().end_ns == 0;
  const bool unexplained = !incident.watchdog.decided() && !stalled_calls(timeline).empty();
  return !resetting && !unexplained && stalled_jobs(timeline).empty() &&
         elapsed(latest_trouble_ns(timeline), timeline.recording.end_ns) > kQuietNs && age_ns > kQuietNs;
}

void FlightRecorder::end_incident(Incident& incident) {
  examined_ns_ = recorder_.timeline().recording.end_ns;
  log_verdict(incident);
  if (incident.writer) {
    close_capture(*incident.writer, examined_ns_);
    note(incident, incident.writer->sync());
  }
  bool is_first_of_storm = false;
  if (incident.analysis && !incident.watchdog.shown().empty()) {
    reported_ns_ = examined_ns_;
    metrics_.count_verdict(incident.analysis->verdict);
    for (const std::string& verdict : incident.analysis->other_verdicts) metrics_.count_verdict(verdict);
    CaptureStore::Storm& storm = store_.storm(incident.analysis->culprits, recorder_.now());
    ++storm.failures;
    is_first_of_storm = storm.capture.empty();
    if (is_first_of_storm) storm.capture = incident.capture;
  }
  // The stall ended by itself, or turned out to be part of a storm.
  if (!is_first_of_storm && !incident.capture_is_named) store_.remove(incident.capture);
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
  const History own = uid != 0 ? excerpt_for(history_, timeline, recorder_.joins(), uid) : History();
  const History& history = uid != 0 ? own : history_;
  CaptureWriter writer(std::move(file), header);
  history.write(timeline, history.blobs(), writer);
  close_capture(writer, timeline.recording.end_ns);
  return writer.flush();
}

}  // namespace xdna
