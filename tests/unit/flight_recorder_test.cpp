// The daemon's flight recorder, on a scripted run.
#include "daemon/flight_recorder.h"

#include "timeline/load.h"
#include "unit/fake_collector.h"

namespace xdna::test {
namespace {

struct ScriptedFlight {
  explicit ScriptedFlight(uint64_t window_bytes = kMiB)
      : flight({.analyser = judge_by_stalls,
                .window_bytes = window_bytes,
                .log = [this](const daemon_log::Entry& entry) { journal.push_back(entry); },
                .clock = feed.clock()},
               std::make_unique<FakeCollector>(), script.header(), store, metrics) {}

  /// Lets time pass, and the helpers finish.
  void pass(double seconds) {
    script.pass(seconds);
    feed.feed(flight.recorder());
    const auto only_the_collector = [this] {
      std::vector<pollfd> sources;
      flight.add_sources(sources);
      return sources.size() == 1;
    };
    check_until([this] { flight.check(); }, only_the_collector);
  }

  [[nodiscard]] size_t captures() const { return entries_of(folder.path()).size(); }

  TempDir folder;
  CaptureStore store = must(CaptureStore::open(folder.path(), 16 * kMiB, {geteuid(), getegid()}));
  Metrics metrics;
  Script script = with_context();
  ScriptFeed feed{script};
  std::vector<daemon_log::Entry> journal;
  FlightRecorder flight;
};

}  // namespace

TEST_CASE("a healthy run stays within the window, and leaves nothing", "[flight]") {
  ScriptedFlight run(16 * kKiB);
  for (int i = 0; i < 200; ++i) {
    run.script.submit(1, {good()});
    run.script.complete(1);
    run.pass(0.1);
  }
  const Timeline& timeline = run.flight.recorder().timeline();
  CHECK(timeline.jobs.size() < 40);
  CHECK(timeline.submissions(timeline.contexts.at(0)) == 200);
  CHECK(run.journal.empty());
  CHECK(run.captures() == 0);
}

TEST_CASE("a hang with a known cause is in the journal at once, and its capture is closed in time", "[flight]") {
  ScriptedFlight run;
  run.script.submit(1, {good()});
  run.pass(2);
  REQUIRE(run.journal.size() == 1);
  const std::string capture = std::get<daemon_log::Incident>(run.journal[0]).capture;
  CHECK(must(load_timeline(capture)).jobs.size() == 1);
  run.pass(70);
  CHECK_FALSE(must(load_timeline(capture)).recording.closed);
  run.pass(11);
  CHECK(must(load_timeline(capture)).recording.closed);
  CHECK(run.metrics.values().verdicts.at("explained") == 1);
  run.pass(100);
  CHECK(run.journal.size() == 1);
}

TEST_CASE("a stall with no known cause reaches the journal only if it lasts", "[flight]") {
  ScriptedFlight run;
  run.script.submit(1);
  run.pass(2);
  run.pass(9);
  CHECK(run.captures() == 1);
  CHECK(run.journal.empty());
  SECTION("it lasts") {
    run.pass(2);
    CHECK(std::get<daemon_log::Incident>(run.journal.at(0)).analysis.verdict == "unexplained");
  }
  SECTION("it was only slow") {
    run.script.complete(1);
    run.pass(0.1);
    run.pass(4);
    CHECK(run.journal.empty());
    CHECK(run.captures() == 0);
  }
}

TEST_CASE("near its quota the daemon deletes nothing for a job that is only slow", "[flight]") {
  ScriptedFlight run;
  const std::string older = must(run.store.create(0)).path;
  must(write_file(older, Bytes(16 * kMiB - 100, 'x')));
  run.script.submit(1);
  run.pass(2);
  SECTION("only slow") {
    run.script.complete(1);
    run.pass(0.1);
    run.pass(4);
    CHECK(std::filesystem::exists(older));
  }
  SECTION("hung") {
    run.pass(11);
    CHECK(run.captures() == 1);
    CHECK(must(load_timeline(std::get<daemon_log::Incident>(run.journal.at(0)).capture)).jobs.size() == 1);
  }
}

TEST_CASE("a capture that the journal has named stays, though its verdict is withdrawn", "[flight]") {
  ScriptedFlight run;
  run.script.submit(1, {good()});
  run.pass(2);
  run.script.complete(1);
  run.pass(0.1);
  run.pass(4);
  CHECK(must(load_timeline(std::get<daemon_log::Incident>(run.journal.at(0)).capture)).recording.closed);
}

TEST_CASE("a failure that repeats gets a second capture only once its storm is over", "[flight]") {
  ScriptedFlight run;
  uint32_t context = 1;
  const auto hang_after = [&](double seconds) {
    run.pass(seconds);
    run.script.submit(context++, {good()});
    run.pass(2);
    run.pass(static_cast<double>(FlightRecorder::kLongestIncidentNs) / kSecond + 1);
    run.script.create_context();
  };
  hang_after(0);
  hang_after(100);
  REQUIRE(run.journal.size() == 2);
  const auto again = std::get<daemon_log::IncidentRepeated>(run.journal[1]);
  CHECK(again.times == 2);
  CHECK(again.first_capture == std::get<daemon_log::Incident>(run.journal[0]).capture);
  CHECK(run.captures() == 1);

  hang_after(700);
  CHECK(run.captures() == 2);
  CHECK(must(load_timeline(std::get<daemon_log::Incident>(run.journal.at(2)).capture)).jobs.size() == 1);
}

}  // namespace xdna::test
