// What is recorded and reported of a FastFlowLM process.
#include <filesystem>
#include <nlohmann/json.hpp>

#include "analysis/diagnose.h"
#include "bundle/bundle.h"
#include "flm/install.h"
#include "formats/xclbin.h"
#include "report/json_report.h"
#include "report/text_report.h"
#include "support/harness.h"
#include "support/script.h"

namespace xdna::test {
namespace {

Hash hash_of_design(const DesignBuilder& design) {
  const Bytes image = design.pdi();
  return hash_of(must(parse_pdi(image)).image);
}

/// A process named flm, whose one design is noted to be in this file.
Script flm_with(const std::string& xclbin, const std::string& model = "Secret-7B") {
  Script script = with_context();
  script.add(Script::kThread, R"(client_opened { client: 1 pid: 100 name: "flm" })");
  pb::Event event;
  pb::FlmNote& note = *event.mutable_flm_note();
  note.set_client(1);
  note.set_version("0.9.45");
  note.set_model(model);
  note.set_model_type("llama_secret");
  note.add_xclbins()->set_name(xclbin);
  note.mutable_xclbins(0)->set_pdi_hash(Bytes(bytes_of(hash_of_design(loopback()))));
  for (const auto& [key, value] : {std::pair("num_attention_heads", 32), {"num_key_value_heads", 16}, {"secret", 1}}) {
    pb::FlmNote::Size& size = *note.add_sizes();
    size.set_key(key);
    size.set_value(value);
  }
  script.add(script.now_ns(), event);
  return script;
}

Report timed_out(Script script, const std::vector<Bytes>& streams) {
  script.submit(1, streams, {kBlock, kBlock});
  script.pass(2);
  script.time_out(1, true);
  return script.diagnose();
}

}  // namespace

TEST_CASE("an undetermined report names FastFlowLM's phase, and whether it takes notice of the timeout",
          "[flm-process]") {
  const Report single = timed_out(flm_with("mm.xclbin"), {good()});
  CHECK(single.verdict == Verdict::Undetermined);
  CHECK_CONTAINS(to_text(single), "FastFlowLM 0.9.45 was in prefill matmul, on mm.xclbin");
  CHECK_CONTAINS(to_text(single), "32q/16kv");
  CHECK_CONTAINS(single.flm_lines.back(), "Do not trust its output");
  CHECK(to_json(single)["findings"][0]["run"] == "prefill matmul");

  const Report runlist = timed_out(flm_with("layer.xclbin"), {good(), good(), good()});
  CHECK_CONTAINS(runlist.flm_lines.front(), "decode layer");
  CHECK(to_json(runlist)["flm"]["timeout_ignored"] == false);
  CHECK_FALSE(timed_out(with_context(), {good()}).fastflowlm);
}

TEST_CASE("a packet that the driver overwrote at a timeout is fallout when it fails, and a sound one is not",
          "[flm-process]") {
  const auto after_timeout = [](bool is_wiped) {
    Script script = stuck();
    script.time_out(1, true);
    script.submit(1, {good()}, {kBlock, kBlock});
    script.add(Script::kWorker, "status { status: 0x3000002 }");
    script.complete(1, ErtState::Error);
    Timeline timeline = script.timeline();
    if (is_wiped) timeline.commands[timeline.commands.size() - 1].stream_address = 0;
    return to_report(diagnose(timeline));
  };
  CHECK(has_finding(after_timeout(true), "fallout"));
  CHECK_FALSE(has_finding(after_timeout(true), "failed-command"));
  CHECK(has_finding(after_timeout(false), "failed-command"));
}

TEST_CASE("a bundle's text has FastFlowLM's version, xclbins and shape, and a private name only if asked",
          "[flm-process]") {
  const auto text_of = [](Script script, BundleOptions options) {
    script.submit(1, {good()}, {kBlock, kBlock});
    script.pass(3);
    const TempDir folder;
    return must(make_bundle(folder.write("run.xtrace", script.capture()), folder.path("out.xtrace"), options)).markdown;
  };
  const std::string text = text_of(flm_with("attn.xclbin"), {});
  for (const char* part : {"FastFlowLM: 0.9.45", "llama, 32q/16kv", "attn.xclbin", "For ROCm/FastFlowLM"})
    CHECK_CONTAINS(text, part);
  CHECK(text.find("ecret") == std::string::npos);
  CHECK(text_of(flm_with("secret.xclbin"), {}).find("ecret") == std::string::npos);
  CHECK_CONTAINS(text_of(flm_with("attn.xclbin"), {.keep_model_name = true}), "Secret-7B");
  CHECK_CONTAINS(text_of(flm_with("attn.xclbin", "Qwen3-8B-NPU2"), {}), "Qwen3-8B-NPU2");
}

TEST_CASE("a process's model is the one whose weights it has open, or else the only one with its designs",
          "[flm-process]") {
  namespace fs = std::filesystem;
  const TempDir folder;
  const std::string program = folder.write("opt/bin/flm", "#!/bin/sh\n[ $1 = --version ] && echo 'FLM v1.0.4'\n");
  fs::permissions(program, fs::perms::owner_all);
  std::ignore = folder.write("proc/environ", fmt::format("HOME={}{}TERM=dumb", folder.path("home"), '\0'));
  fs::create_symlink(program, folder.path("proc/exe"));
  const auto add_model = [&](const std::string& name, const DesignBuilder& design) {
    std::ignore =
        folder.write(fmt::format("opt/share/flm/xclbins/{}/layer.xclbin", name), write_xclbin(design.pdi(), 8));
    std::ignore = folder.write(fmt::format("home/.config/flm/models/{}/config.json", name), R"({"hidden_size": 2048})");
  };
  const auto install = [&] { return flm::read_install(folder.path("proc"), {hash_of_design(loopback())}); };

  add_model("Shipped", loopback());
  add_model("Other", through_core());
  CHECK(install().model == "Shipped");
  CHECK(install().version == "1.0.4");
  CHECK(install().config.size("hidden_size") == 2048U);

  add_model("Mine", loopback());
  CHECK(install().model.empty());
  CHECK(install().xclbins.at(hash_of_design(loopback())) == "layer.xclbin");
  fs::create_directory(folder.path("proc/fd"));
  fs::create_symlink(folder.path("home/.config/flm/models/Mine/model.q4nx"), folder.path("proc/fd/7"));
  CHECK(install().model == "Mine");
}

}  // namespace xdna::test
