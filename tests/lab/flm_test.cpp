// FastFlowLM's own streams and xclbins, submitted by a client that we did not write.
#include <catch2/generators/catch_generators.hpp>
#include <set>

#include "lab/lab.h"
#include "support/flm_runs.h"

namespace xdna::test {
namespace {

bool our_device() { return setting("XDNA_LAB_DEVICE") == "xdna-vnpu"; }

/// Plays one phase. `stick_at` counts the phase's submissions from 1; the two devices are told in different ways.
Recorded play(const std::string& name, const std::string& phase, uint32_t repeats = 1, uint32_t stick_at = 0) {
  std::string command = fmt::format("play {} {} {} {} {}", shared_path("flm-runs/" + name + "/runs.tsv"),
                                    shared_path("flm-runs/txn"), flm_xclbins(), phase, repeats);
  if (stick_at == 0) return Recorded(command);
  if (our_device()) return Recorded(command, fmt::format("stuck-context@{}", stick_at));
  return Recorded(fmt::format("{} 0xBAD1 {}", command, flm_runs(name, phase).front().submission + stick_at - 1));
}

}  // namespace

TEST_CASE("FastFlowLM's healthy models are clean, with every sub-command present", "[flm]") {
  const std::string name = GENERATE("0.9.45/llama-8b", "0.9.45/qwen3-1.7b");
  const std::string phase = GENERATE("prefill-1", "prefill-200", "decode");
  CAPTURE(name, phase);
  const auto report = play(name, phase).finish();
  CHECK(report["verdict"] == "no-hang");
  CHECK(report["findings"].empty());
  CHECK(report["capture"]["commands"] == flm_runs(name, phase).size());
  CHECK(report["capture"]["streams_checked"] == flm_runs(name, phase).size());
}

TEST_CASE("32q/16kv's prefill names the attention run and column 1, stuck there or not", "[flm]") {
  const bool sticks = GENERATE(false, true);
  Recorded run = play("0.9.45/custom-32q16kv", "prefill-1", 1, sticks ? 5 : 0);
  if (sticks) CHECK(run.live()["verdict"] == "dma-mismatch");
  const auto report = run.finish();
  CHECK(report["verdict"] == "dma-mismatch");
  CHECK(report["hang_observed"] == sticks);
  CHECK(report["findings"][0]["submission"] == 5);
  CHECK(report["findings"][0]["run"] == "prefill attention");
  CHECK(report["findings"][0]["tile"]["column"] == 1);
  CHECK_CONTAINS(report["findings"][1]["text"].get<std::string>(),
                 "GQA ratio 3 and the design for ratio 2. FLM chose the stream from hidden_size");
}

TEST_CASE("a recorded run names the dimensions that differ, and no other", "[flm]") {
  using Keys = std::set<std::string>;
  const auto [name, phase, keys] = GENERATE(table<std::string, std::string, Keys>({
      {"0.9.45/llama-8b-kv16", "prefill-1", {"num_key_value_heads"}},
      {"0.9.45/llama-8b-kv16", "decode", {"num_key_value_heads"}},
      {"0.9.45/llama-8b-vocab32000", "decode", {"vocab_size"}},
      {"0.9.45/llama-8b-intermediate12288", "decode", {"intermediate_size"}},
      {"0.9.45/custom-32q16kv",
       "decode",
       {"hidden_size", "intermediate_size", "num_attention_heads", "num_key_value_heads", "vocab_size"}},
  }));
  CAPTURE(name, phase);
  const auto report = play(name, phase).finish();
  CHECK(report["verdict"] == "dma-mismatch");
  CHECK(report["dimensions"].get<Keys>() == keys);
}

TEST_CASE("a baseline shows the first run that differs, and excuses a longer prompt", "[flm][our-device]") {
  Recorded good = play("0.9.45/llama-8b", "prefill-1");
  good.finish();
  const auto difference = [&](const std::string& name, const std::string& phase) {
    Recorded run = play(name, phase);
    run.finish();
    return nlohmann::json::parse(
        shell(fmt::format("xdna-trace diagnose --json {} --baseline {}", run.capture(), good.capture()))
            .output)["baseline"];
  };
  CHECK(difference("0.9.45/llama-8b", "prefill-200")["run"].is_null());
  const auto shorter = difference("0.9.45/llama-8b-vocab32000", "prefill-1");
  CHECK(shorter["run"]["run"] == "lm_head");
  CHECK(shorter["channels"][0]["bytes"] == 10485760);
  CHECK(shorter["channels"][0]["baseline_bytes"] == 41943040);
}

TEST_CASE("32q/16kv's recording replays, and shrinks offline to the one faulty run", "[flm][our-device]") {
  Recorded run = play("0.9.45/custom-32q16kv", "prefill-1");
  run.finish();
  const auto again = replay(run.capture());
  CHECK(again["replay"]["reproduced"] == true);
  CHECK(again["replay"]["runs"] == flm_runs("0.9.45/custom-32q16kv", "prefill-1").size());
  CHECK_CONTAINS(again["findings"].dump(), "into buffer 0, which has only 2 MiB");

  const TempDir folder;
  const auto small = replay(run.capture(), "--offline --minimize -o " + folder.path("small.xtrace"));
  CHECK(small["replay"]["minimized"]["runs"] == 1);
  CHECK(small["replay"]["minimized"]["hangs"] == false);
  CHECK(small["findings"][0]["run"] == "prefill attention");
}

TEST_CASE("when the run after a short lm_head sticks, the lm_head is blamed", "[flm][our-device]") {
  Recorded run = play("0.9.45/llama-8b-vocab32000", "decode", 2, 3);
  const auto report = run.live();
  CHECK(report["verdict"] == "dma-mismatch");
  CHECK(report["hang_observed"] == true);
  CHECK(report["findings"][0]["run"] == "lm_head");
  CHECK(report["findings"][0]["submission"] == 2);
  CHECK_CONTAINS(report["summary"].get<std::string>(), "submission 3 then hung");
}

}  // namespace xdna::test
