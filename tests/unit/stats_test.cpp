// Where the time went: `stats`, and `top` on a terminal.
#include <nlohmann/json.hpp>
#include <thread>

#include "base/file.h"
#include "base/socket.h"
#include "formats/xclbin.h"
#include "kernels/attention.h"
#include "report/stats_report.h"
#include "support/harness.h"
#include "support/script.h"

namespace xdna::test {
namespace {

/// A hundred jobs of 1 to 100 ms, with this long between them.
Script timed_jobs(double gap_seconds) {
  Script script = with_context();
  for (int job = 1; job <= 100; ++job) {
    script.submit(1, {good()});
    script.pass(job / 1000.0);
    script.complete(1);
    script.pass(gap_seconds);
  }
  return script;
}

Stats measured(const Script& script) {
  const Timeline timeline = script.timeline();
  KernelIndex index(timeline);
  return stats_of(timeline, index);
}

/// Sends one capture to whoever connects, as the daemon does.
class ServedCapture {
 public:
  ServedCapture(const std::string& socket, Bytes capture)
      : listener_(must(listen_at(socket))), server_([this, sent = std::move(capture)](const std::stop_token& stop) {
          while (!stop.stop_requested()) {
            if (readable(listener_.get(), 50))
              std::ignore = write_all(Fd(accept(listener_.get(), nullptr, nullptr)).get(), sent);
          }
        }) {}

 private:
  Fd listener_;
  std::jthread server_;
};

}  // namespace

TEST_CASE("stats gives each kernel's percentiles, and parts that add up to the wall time") {
  const Stats stats = measured(timed_jobs(0.001));
  REQUIRE(stats.kernels.size() == 1);
  const KernelStats& kernel = stats.kernels.front();
  CHECK(std::tuple(kernel.count, kernel.total_ns / kMillisecond) == std::tuple(100, 5050));
  CHECK(std::tuple(kernel.p50_ns / kMillisecond, kernel.p95_ns / kMillisecond, kernel.p99_ns / kMillisecond) ==
        std::tuple(50, 95, 99));
  CHECK(static_cast<int>(must(kernel.bytes_per_second) / 1000) == 100 * 2 * kBlock / 5050);
  CHECK(stats.working_ns == kernel.total_ns);
  CHECK(stats.host_ns / kMillisecond == 99);
  CHECK(limit_sentence(stats).starts_with("The NPU limits"));
  CHECK(limit_sentence(measured(timed_jobs(0.2))).starts_with("The host limits"));
}

TEST_CASE("what a job takes beyond the usual after another context's is put down to the switch") {
  Script script = with_context();
  script.create_context(loopback().pdi());
  for (const auto& [context, seconds] : {std::pair(1U, 0.01), {1U, 0.01}, {2U, 0.04}, {1U, 0.04}}) {
    script.submit(context, {good()});
    script.pass(seconds);
    script.complete(context);
  }
  CHECK((measured(script).switching_ns + kMillisecond / 2) / kMillisecond == 60);
}

TEST_CASE("stats compares two captures, and a long one's listing starts with a summary") {
  const TempDir folder;
  Script longer = timed_jobs(0);
  longer.submit(1, {good()});
  longer.complete(1);
  const std::string capture = folder.write("a", longer.capture());
  const std::string command =
      fmt::format("xdna-trace stats {} --baseline {}", capture, folder.write("b", timed_jobs(0.2).capture()));
  CHECK_CONTAINS(shell(command).output, "median against the baseline");
  const auto report = nlohmann::json::parse(shell(command + " --json").output);
  CHECK(report["kernels"][0]["count"] == 101);
  CHECK(report["busy_share"] > 0.99);
  CHECK(report["baseline"]["busy_share"] < 0.25);
  CHECK_CONTAINS(shell("xdna-trace inspect " + capture).output, "All of its jobs, by kernel");
}

TEST_CASE("stats names a kernel after its xclbin, and no other") {
  const TempDir folder;
  const std::string capture = folder.write("a", timed_jobs(0).capture());
  const auto first_name = [&] {
    const Finished result = shell(fmt::format("xdna-trace stats {} --json --xclbins {}", capture, folder.path()));
    return nlohmann::json::parse(result.output)["kernels"][0]["name"].get<std::string>();
  };
  CHECK_CONTAINS(shell(fmt::format("xdna-trace stats {} --xclbins {}", capture, folder.path())).output,
                 "there is no xclbin under");
  std::ignore = folder.write("other.xclbin", write_xclbin({{"attend", attention_pdi({1, 1, 64, 1})}}, 1));
  CHECK(first_name().starts_with("design "));
  std::ignore = folder.write("build/final.xclbin", write_xclbin({{"copy", loopback().pdi()}}, 1));
  CHECK(first_name().starts_with("copy in final.xclbin, stream of "));
}

TEST_CASE("top shows a hung job and its verdict, to a script and on a terminal") {
  Script script = with_context();
  script.submit(1, {starved()}, {kMiB, kMiB});
  script.pass(3);
  const TempDir folder;
  const ServedCapture daemon(folder.path("socket"), script.capture());
  const std::string top = BUILD_DIR "/xdna-trace top --socket " + folder.path("socket");
  const auto view = nlohmann::json::parse(shell(top + " --once --json").output);
  CHECK(view["busy_share"] == 1);
  CHECK(view["contexts"][0]["in_flight"] == 1);
  CHECK_CONTAINS(view["incidents"].dump(), "dma-mismatch in ");
  CHECK(shell(top).status == 2);
  CHECK_CONTAINS(
      shell(fmt::format("xdna-trace snapshot -o {} --socket {}", folder.path("now"), folder.path("socket"))).output,
      "The trouble began 3.0 s ago. Now: 1 job in flight");

  need_program("tmux");
  const std::string tmux = "tmux -S " + folder.path("tmux");
  const Finished seen =
      shell(fmt::format("{0} new -d -x 80 -y 24 '{1}' && for i in $(seq 100); do {0} capture-pane -p | grep -q quits "
                        "&& break; sleep 0.1; done; "
                        "{0} capture-pane -p; {0} send q; for i in $(seq 100); do {0} has 2>/dev/null || exit 0; sleep "
                        "0.1; done; {0} kill-server; exit 1",
                        tmux, top));
  CHECK(seen.status == 0);
  CHECK_CONTAINS(seen.output, "100% busy over 2.0 s\nNow: 1 job in flight, the oldest for 3.0 s");
}

TEST_CASE("stats of a real FastFlowLM run adds up, and finds its tokens") {
  const std::string capture = shared_path("captures/flm-q-full.xtrace");
  const auto report = nlohmann::json::parse(shell("xdna-trace stats --json " + capture).output);
  uint64_t jobs = 0;
  for (const nlohmann::json& kernel : report["kernels"]) jobs += kernel["count"].get<uint64_t>();
  CHECK(jobs == nlohmann::json::parse(
                    shell("xdna-trace diagnose --json --no-cores " + capture).output)["capture"]["submissions"]);
  CHECK(report["tokens"] > 1);
}

}  // namespace xdna::test
