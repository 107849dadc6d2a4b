#include <sys/stat.h>

#include <filesystem>

#include "analysis/diagnose.h"
#include "base/file.h"
#include "cli/metrics_text.h"
#include "daemon/capture_store.h"
#include "daemon/excerpt.h"
#include "daemon/metrics.h"
#include "daemon/trim.h"
#include "support/harness.h"
#include "support/script.h"

namespace xdna::test {
namespace {

History history_of(const Script& script) {
  History history;
  script.write(history);
  return history;
}

Timeline rebuilt(Script& script, const History& history) {
  Timeline timeline;
  TimelineBuilder builder(script.header(), timeline);
  history.write(script.timeline(), history.blobs(), builder);
  return timeline;
}

struct Joined {
  explicit Joined(const History& history) {
    TimelineBuilder builder(Script().header(), timeline, &joins);
    history.write({}, {}, builder);
  }
  Timeline timeline;
  Joins joins;
};

History trim_history(const History& history, uint64_t cut_ns) {
  const Joined joined(history);
  return trim(history, joined.timeline, joined.joins, cut_ns);
}

History excerpt_of(const History& history, uint32_t uid) {
  const Joined joined(history);
  return excerpt_for(history, joined.timeline, joined.joins, uid);
}

Script after_jobs(int count) {
  Script script = with_context();
  for (int i = 0; i < count; ++i) {
    script.submit(1, {good()});
    script.begin_wait(1, static_cast<uint64_t>(i));
    script.complete(1);
    script.end_wait();
    script.pass(0.2);
  }
  return script;
}

}  // namespace

TEST_CASE("trimming keeps a live context's design, and the job that is under way") {
  Script script = after_jobs(50);
  script.submit(1, {starved()}, {kBlock, 2 * kBlock});
  script.begin_wait(1, 50);
  script.pass(1);
  const uint64_t cut_ns = script.now_ns();
  script.pass(1);
  const History whole = history_of(script);
  const History trimmed = trim_history(whole, cut_ns);
  CHECK(trimmed.bytes() * 10 < whole.bytes());

  const Timeline timeline = rebuilt(script, trimmed);
  REQUIRE(timeline.jobs.size() == 1);
  CHECK(timeline.jobs[0].reached_mailbox);
  CHECK(timeline.submissions(timeline.contexts.at(0)) == 51);
  const Report report = to_report(diagnose(timeline));
  CHECK(report.verdict == Verdict::DmaMismatch);
  CHECK(report.confidence == Confidence::Likely);
  CHECK(trim_history(trimmed, cut_ns).bytes() == trimmed.bytes());
}

TEST_CASE("wherever a healthy run is cut, it stays healthy") {
  Script script = after_jobs(3);
  script.begin_wait(1, 1);
  script.end_wait();
  script.pass(5);
  const History whole = history_of(script);
  whole.each([&](uint64_t time_ns, const pb::Event& event) {
    CAPTURE(event.ShortDebugString());
    const Timeline timeline = rebuilt(script, trim_history(whole, time_ns));
    CHECK(diagnose(timeline).verdict == Verdict::NoHang);
    CHECK(timeline.submissions(timeline.contexts.at(0)) == 3);
  });
}

TEST_CASE("a hang that began while the driver was not watched outlasts any trimming") {
  Script script = after_jobs(3);
  script.add(0, "driver: UNWATCHED");
  script.pass(1);
  script.add(Script::kThread, "call { client: 1 pid: 100 number: 0x46 handle: 1 submit {} }");
  script.add(Script::kThread, "returned { seq: 3 }");
  script.begin_wait(1, 3);
  script.add(0, "driver: WATCHED");
  script.pass(0.5);
  script.pass(2);
  const History whole = history_of(script);
  whole.each([&](uint64_t time_ns, const pb::Event& event) {
    CAPTURE(event.ShortDebugString());
    const History trimmed = trim_history(whole, time_ns);
    CHECK(diagnose(rebuilt(script, trimmed)).hung_submission);
    CHECK(diagnose(rebuilt(script, excerpt_of(trimmed, 0))).hung_submission);
  });
}

TEST_CASE("a client that has gone leaves nothing behind") {
  Script script = after_jobs(3);
  script.add(0, "client_closed: 1");
  script.pass(1);
  const History trimmed = trim_history(history_of(script), script.now_ns());
  CHECK(trimmed.blobs().empty());
  CHECK(rebuilt(script, trimmed).clients.empty());
}

TEST_CASE("a user's excerpt holds nothing of another's") {
  Script script = stuck();
  script.add(Script::kThread, "stack { client: 1 user: 'secret_function' }");
  script.add(0, "log { text: 'amdxdna: secret line' }");
  script.add(0, fmt::format("fault {{ address: {} }}", uint64_t{1} << 32));
  script.add(300, "client_opened { client: 2 pid: 300 name: 'mine' uid: 1000 }");
  const History whole = history_of(script);

  const History theirs = excerpt_of(whole, 1000);
  CHECK(theirs.blobs().empty());
  std::set<pb::Event::KindCase> kinds;
  theirs.each([&](uint64_t /*time_ns*/, const pb::Event& event) {
    kinds.insert(event.kind_case());
    CHECK(event.tid() != Script::kThread);
  });
  CHECK(kinds == std::set{pb::Event::kMailbox, pb::Event::kTick, pb::Event::kClientOpened});
  CHECK(rebuilt(script, theirs).clients.size() == 1);
  CHECK(diagnose(rebuilt(script, excerpt_of(whole, 0))).verdict == Verdict::IommuFault);
}

TEST_CASE("an excerpt has the driver's events of the user's own jobs, in whatever order they came") {
  Script script = with_context();
  script.add(300, "client_opened { client: 2 pid: 300 name: 'mine' uid: 1000 }");
  // The worker is quicker than the submitter, whose return says which job the events were of.
  script.add(300, "call { client: 2 pid: 300 number: 0x46 handle: 1 submit {} }");
  script.add(Script::kWorker, "mailbox { channel: 9 opcode: 0x18 id: 1 from_worker: true }");
  script.add(Script::kWorker, "marker { stage: SENT queue: 9 }");
  script.add(300, "returned { queue: 9 }");
  // The same worker fails first root's job and then the user's.
  script.submit(1);
  script.add(Script::kWorker, "status { status: 111 }");
  script.complete(1, ErtState::Error);
  script.add(Script::kWorker, "status { status: 222 }");
  script.add(Script::kWorker, "marker { stage: ENDED queue: 9 }");
  script.add(Script::kWorker, "mailbox { response: true channel: 9 opcode: 0x18 id: 1 }");
  // Nobody that we know of submitted this one.
  script.add(Script::kWorker, "status { status: 333 }");
  script.add(Script::kWorker, "marker { stage: ENDED queue: 9 seq: 1 }");

  const History own = excerpt_of(history_of(script), 1000);
  std::vector<uint32_t> statuses;
  own.each([&](uint64_t /*time_ns*/, const pb::Event& event) {
    if (event.has_status()) statuses.push_back(event.status().status());
    if (event.has_marker()) CHECK((event.marker().queue() == 9 && event.marker().seq() == 0));
    CHECK(event.mailbox().channel() != 1);
  });
  CHECK(statuses == std::vector<uint32_t>{222});
  const Timeline timeline = rebuilt(script, own);
  REQUIRE(timeline.jobs.size() == 1);
  CHECK(timeline.jobs[0].reached_mailbox);
  CHECK(timeline.jobs[0].answered);
  CHECK(timeline.jobs[0].status == 222);
}

TEST_CASE("the store keeps to its quota, and keeps the first failure of a storm") {
  const TempDir folder;
  const std::string other = folder.write("notes.txt", Bytes(kMiB, 'x'));
  CaptureStore store = must(CaptureStore::open(folder.path(), kMiB, {geteuid(), getegid()}));
  std::vector<std::string> paths;
  for (int i = 0; i < 6; ++i) {
    const auto capture = must(store.create(400 * kKiB));
    CHECK(capture.room <= kMiB - (i == 0 ? 0 : 400 * kKiB));
    must(write_all(capture.file.get(), Bytes(400 * kKiB, 'x')));
    paths.push_back(capture.path);
    if (i == 0) store.storm("dma-mismatch in flm", kSecond).capture = capture.path;
  }
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 3);
  for (const std::string& kept : {other, paths.front(), paths.back()}) CHECK(std::filesystem::exists(kept));

  CHECK(store.storm("dma-mismatch in flm", 500 * kSecond).capture == paths.front());
  CHECK(store.storm("dma-mismatch in flm", 1000 * kSecond).capture == paths.front());
  CHECK(store.storm("dma-mismatch in flm", 1700 * kSecond).capture.empty());
}

TEST_CASE("the store refuses a folder that others can write in") {
  const TempDir folder;
  REQUIRE(chmod(folder.path().c_str(), 0777) == 0);
  CHECK_CONTAINS(error_of(CaptureStore::open(folder.path(), kMiB, {geteuid(), getegid()})), "only we can write in");
}

TEST_CASE("metrics count jobs and time them") {
  Script script = after_jobs(2);
  script.submit(1);
  script.pass(2);
  script.time_out(1, true);
  Metrics metrics;
  script.write(metrics);
  metrics.count_verdict("undetermined");
  for (const char* line :
       {"xdna_submissions_total 3", "xdna_resets_total 1", R"(xdna_incidents_total{verdict="undetermined"} 1)",
        R"(xdna_job_seconds_bucket{le="1"} 2)", R"(xdna_job_seconds_bucket{le="10"} 3)", "xdna_job_seconds_count 3"}) {
    CHECK_CONTAINS(metrics_text(metrics.values()), fmt::format("\n{}\n", line));
  }
}

}  // namespace xdna::test
