// One cell of the matrix that scripts/matrix runs: every scenario, on this boot's profile, in one recording mode.
// XDNA_MATRIX is "MODE ROUND RESULTS [SCENARIO...]". Runs that are already in the results are left out.
#include <csignal>
#include <fstream>
#include <random>
#include <span>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "lab/lab.h"

namespace xdna::test {
namespace {

constexpr const char* kBothReadings = "both-readings";

enum class Ending : uint8_t {
  /// The client ends by itself.
  Exits,
  /// Its job is stuck until the driver's timeout, which we wait for only where it is short.
  TimesOut,
  /// Nothing ends it but us.
  Hangs,
};

struct Scenario {
  std::string name, truth, mode, fault;
  Ending ending;
  std::string options{};
};

/// A failed resume or a lost management channel needs the driver reloaded, which stuck jobs would prevent, so those
/// come early. Not every driver can be unloaded once its firmware has died, so that comes last.
std::vector<Scenario> scenarios() {
  using enum Ending;
  // Linux 6.18 suspends the device only when no process has it open.
  const char* nap = setting("XDNA_LAB_PROFILE") == "6.18" ? "reopen" : "nap";
  return {{"healthy", "no-hang", "run", "", Exits},
          {"cpu-bound", "no-hang", "busy", "", Exits},
          {"failed-resume", "power-transition", nap, "smu-timeout@1", Exits},
          {"lost-management-interrupt", "unsignalled-fence", "run", "lost-management-interrupt@N", Exits},
          {"failed-command", "command-failed", "run", "failed-command@N", Exits},
          {"failed-and-spinning", "command-failed", "spin", "failed-command@N", Hangs},
          {"orphan-wait", "unsignalled-fence", "orphan", "", Hangs},
          {"held-on-host", "unsignalled-fence", "stop", "", Hangs},
          {"slow-command", "slow-command", "run", "slow-command@N:9000", TimesOut, "--probe"},
          {"mismatch", "dma-mismatch", "mismatch", "", TimesOut},
          {"freed-buffer", "iommu-fault", "freed", "", TimesOut},
          {"live-buffer-fault", "iommu-fault", "run", "iommu-fault@N", TimesOut},
          {"bad-response", "unsignalled-fence", "run", "bad-response@N", TimesOut},
          {"lost-interrupt", "unsignalled-fence", "run", "lost-interrupt@N", TimesOut},
          {"fatal-error", "firmware-hang", "run", "fatal-error@N", TimesOut},
          {"dead-firmware", "firmware-hang", "run", "dead-firmware@N", TimesOut}};
}

/// Those with these names, in their own order; with no names, all.
Result<std::vector<Scenario>> chosen_scenarios(std::span<const std::string_view> names) {
  std::vector<Scenario> chosen = scenarios();
  for (const std::string_view name : names) {
    if (std::ranges::count(chosen, name, &Scenario::name) == 0) return fail("there is no scenario '{}'", name);
  }
  if (!names.empty())
    std::erase_if(chosen, [&](const Scenario& scenario) { return std::ranges::count(names, scenario.name) == 0; });
  return chosen;
}

/// Ends the recording in the way that a user would, and gives the verdict of what it left.
nlohmann::json conclude(const Scenario& scenario, Recorded& run, pid_t client) {
  if (scenario.ending == Ending::Exits || (scenario.ending == Ending::TimesOut && !slow_timeout())) {
    run.process().finish();
    return run.diagnose();
  }
  run.live();
  if (scenario.name == "held-on-host") {
    // Once let go the job finishes, so the capture must end first.
    sleep(1);
    run.process().signal(SIGKILL);
    shell("lab-hold release");
    kill(client, SIGCONT);
    return run.diagnose();
  }
  if (scenario.name == "dead-firmware") shell("sleep 1; raw-client touch");
  if (scenario.name == "slow-command" || scenario.name == "failed-and-spinning") sleep(1);
  return run.interrupt();
}

/// A report's entry in the results. Nothing in a capture tells a management reply that came with no interrupt from
/// firmware that never replied, so a report that is only likely, and says that, is counted apart.
std::string outcome_of(const Scenario& scenario, const nlohmann::json& report) {
  std::string verdict = report.value("verdict", "");
  if (scenario.name != "lost-management-interrupt" || verdict != "firmware-hang") return verdict;
  const bool names_the_truth = report.at("missing").dump().find("interrupt was lost") != std::string::npos;
  return report.at("confidence") == "likely" && names_the_truth ? kBothReadings : verdict;
}

/// The final verdict, and any that was printed on the way and is neither the truth nor undetermined.
std::pair<nlohmann::json, std::string> play(const Scenario& scenario, bool preload, std::mt19937_64& random) {
  const uint64_t submission = 2 + random() % 30;
  if (scenario.name == "dead-firmware") keep_device_awake();
  Process relay(scenario.truth == "iommu-fault" ? "exec fault-relay" : "true");
  auto neighbour = std::make_unique<Process>("exec scenario-client neighbour 2");
  await_next(*neighbour);
  if (scenario.name == "held-on-host") REQUIRE(shell("lab-hold watch").status == 0);
  std::string fault = scenario.fault;
  if (const size_t at = fault.find("@N"); at != std::string::npos) fault.replace(at + 1, 1, std::to_string(submission));

  Recorded run(fmt::format("scenario-client {} {}", scenario.mode, submission), fault,
               scenario.options + (preload ? " --unprivileged" : ""), preload ? kAsUser : "");
  const pid_t client = await_next(run.process());
  if (scenario.name == "held-on-host") REQUIRE(shell(fmt::format("lab-hold {}", client)).status == 0);
  // A busy neighbour puts off the driver's timeout and its suspend for ever, so it goes quiet.
  usleep(static_cast<useconds_t>(random() % 700'000));
  neighbour->signal(scenario.truth == "power-transition" ? SIGKILL : SIGUSR1);
  const nlohmann::json report = conclude(scenario, run, client);
  neighbour.reset();
  const bool needs_reload = scenario.truth == "power-transition" || scenario.name == "lost-management-interrupt";
  if (needs_reload && slow_timeout()) REQUIRE(shell("lab-fault none && lab-reset").status == 0);

  std::string wrong;
  for (const std::string_view line : split(run.process().output(), "\n")) {
    if (!line.starts_with('{')) continue;
    const std::string verdict = outcome_of(scenario, nlohmann::json::parse(line));
    if (verdict != scenario.truth && verdict != "undetermined" && verdict != kBothReadings) wrong = verdict;
  }
  if (report["verdict"] != scenario.truth)
    shell(fmt::format("cp {} {}/matrix-{}-{}.xtrace", run.capture(), BUILD_DIR, setting("XDNA_LAB_PROFILE"),
                      scenario.name + (preload ? "-preload" : "")));
  return {report, wrong};
}

}  // namespace

TEST_CASE("no scenario gets a wrong verdict", "[matrix]") {
  const std::string cell = setting("XDNA_MATRIX");
  const auto words = split(cell, " ");
  const std::string results(words.at(2));
  REQUIRE((words[0] == "ebpf" || words[0] == "no-btf" || words[0] == "preload"));
  const bool preload = words[0] == "preload";
  for (const Scenario& scenario : must(chosen_scenarios(std::span(words).subspan(3)))) {
    const std::string key =
        fmt::format("{}\t{}\t{}\t{}\t", setting("XDNA_LAB_PROFILE"), words[0], words[1], scenario.name);
    if (read_file(results, kMiB).value_or("").find(key) != std::string::npos) continue;
    std::mt19937_64 random(hash_of(key)[0]);
    const auto [report, wrong] = play(scenario, preload, random);
    const std::string verdict = wrong.empty() ? outcome_of(scenario, report) : wrong;
    std::ofstream(results, std::ios::app) << fmt::format("{}{}\t{}\n", key, scenario.truth, verdict);
    fmt::print(stderr, "{}{}: {}\n", key, verdict, report["summary"].get<std::string>());

    // What the capture does not show cannot be decided. Here that is a lost interrupt, and a fatal error where the
    // firmware gives no health report; with --probe, a slow job's samples may happen to be alike.
    const bool may_be_open = preload || report["capture"]["lost_events"] != 0 || scenario.name == "lost-interrupt" ||
                             scenario.name == "slow-command" || (scenario.name == "fatal-error" && slow_timeout());
    INFO(key << report["evidence"]);
    CHECK((verdict == scenario.truth || verdict == kBothReadings || (may_be_open && verdict == "undetermined")));
  }
}

}  // namespace xdna::test
