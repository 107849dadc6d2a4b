#include "analysis/check_model.h"
#include "analysis/design_checker.h"
#include "formats/xclbin.h"
#include "support/designs.h"
#include "support/harness.h"

namespace xdna::test {
namespace {

constexpr const char* kShape = R"("hidden_size": 4096, "intermediate_size": 14336, "num_attention_heads": 32,
"num_key_value_heads": 8, "vocab_size": 128256)";

void add_ring(DesignBuilder& design, ChannelId channel, uint32_t bytes) {
  const bool memory = channel.tile.row == 1;
  const uint32_t number =
      (channel.direction == Direction::Mm2s ? 6 : 0) + channel.index + (memory ? channel.index % 2 * 24 : 0);
  design.ring(
      channel, number,
      {{.length = bytes / 4, .acquires = 1, .acquire_lock = memory ? 64U : 0U, .acquire_value = lock_field(-1)}});
}

/// The rings by which the Llama layout is known, for a model of the size above, with nothing behind them.
DesignBuilder llama_like(uint32_t intermediate) {
  DesignBuilder design;
  using enum Direction;
  for (const uint8_t column : {0, 1, 6, 7}) add_ring(design, {{column, 1}, S2mm, 4}, 10240);
  add_ring(design, {{0, 1}, Mm2s, 4}, 516);
  add_ring(design, {{1, 1}, S2mm, 0}, 516);
  add_ring(design, {{2, 2}, S2mm, 0}, 8192);
  add_ring(design, {{2, 2}, Mm2s, 0}, 8196);
  add_ring(design, {{2, 3}, S2mm, 0}, 12288);
  add_ring(design, {{2, 3}, S2mm, 1}, 256);
  add_ring(design, {{3, 1}, S2mm, 0}, 16384);
  add_ring(design, {{5, 1}, S2mm, 0}, 2 * intermediate);
  add_ring(design, {{5, 1}, Mm2s, 5}, 8192);
  design.cdo().block_write(register_address({2, 2}, 0x20AB8), pack_words({0, 31U << 21 | 0xD07DD}));
  return design;
}

/// The rings of Gemma3's layout, which Llama's designs also have up to FastFlowLM 0.9.44.
DesignBuilder gemma_like(uint32_t hidden, uint32_t intermediate, uint32_t query, uint32_t key_value) {
  DesignBuilder design;
  using enum Direction;
  for (const uint8_t column : {2, 3, 4, 5}) add_ring(design, {{column, 1}, S2mm, 4}, 10240);
  add_ring(design, {{2, 1}, S2mm, 0}, 68);
  add_ring(design, {{2, 1}, S2mm, 1}, 64);
  add_ring(design, {{2, 1}, Mm2s, 4}, 260);
  add_ring(design, {{1, 2}, S2mm, 0}, 2 * hidden);
  add_ring(design, {{1, 2}, Mm2s, 0}, 2 * hidden + 4);
  add_ring(design, {{6, 1}, S2mm, 0}, 2 * intermediate);
  add_ring(design, {{6, 1}, Mm2s, 0}, 2 * intermediate);
  add_ring(design, {{1, 4}, S2mm, 0}, 2 * (query + 2 * key_value));
  add_ring(design, {{1, 4}, Mm2s, 0}, 2 * query);
  design.cdo().write(register_address({1, 2}, kCoreProgram), 0);
  return design;
}

flm::XclbinSet set_of(const std::string& name, uint32_t intermediate) {
  const Bytes pdi = llama_like(intermediate).pdi();
  return {name, {DesignChecker(must(parse_pdi(pdi))).signature().layer, flm::AttentionSignature{4}}, {}};
}

Report check_config(const std::string& changes) {
  const auto config = must(flm::parse_model_config(fmt::format(R"({{"model_type": "llama", {}{}}})", kShape, changes)));
  flm::XclbinSet damaged = set_of("damaged", 12288);
  damaged.problems = {"attn.xclbin is cut short"};
  return to_report(check_model(config, "own", {set_of("own", 14336), set_of("smaller", 12288), damaged}));
}

}  // namespace

TEST_CASE("a layer design's shape is read from its rings, and an unknown layout gives none") {
  CHECK(must(set_of("", 14336).signature.layer).shape == flm::Shape{4096, 14336, 128, 4096, 1024, 32});
  DesignBuilder odd = llama_like(14336);
  odd.cdo().write(descriptor_register({3, 1}, 0), 100);
  for (const Bytes& pdi : {odd.pdi(), through_core().pdi()})
    CHECK_FALSE(DesignChecker(must(parse_pdi(pdi))).signature().layer);
}

TEST_CASE("a layout that is only guessed at convicts no model, and passes none") {
  const TempDir folder;
  std::ignore = folder.write("model/config.json", fmt::format(R"({{"model_type": "llama", {}}})", kShape));
  const auto check = [&](const DesignBuilder& design) {
    for (const char* name : {"set/layer.xclbin", "set/attn.xclbin"})
      std::ignore = folder.write(name, write_xclbin(design.pdi(), 8));
    return shell(fmt::format("cd {}; xdna-trace check --model model --xclbins set", folder.path())).output;
  };
  CHECK(check(gemma_like(4096, 14336, 4096, 1024)).starts_with("undetermined"));
  // Gemma3-1B's own design is known, so a Llama model on it is convicted.
  CHECK_CONTAINS(check(gemma_like(1152, 6912, 1024, 256)), "model_type is llama, built for Gemma3");
}

TEST_CASE("beside an unknown layer design, only a GQA ratio below the attention design's is known not to fit") {
  const auto fits = [](uint32_t heads) {
    const auto config = must(flm::parse_model_config(
        fmt::format(R"({{"hidden_size": 2560, "num_attention_heads": {}, "num_key_value_heads": 4}})", heads)));
    const auto rows = flm::compare(config, {.attention = flm::AttentionSignature{4}});
    return std::ranges::find(rows, flm::kRatioKey, &flm::Fit::key)->fits;
  };
  CHECK(fits(8) == false);
  CHECK(fits(16) == true);
  CHECK_FALSE(fits(20).has_value());
}

TEST_CASE("a model fits anywhere in its vocabulary's last block, and at any depth") {
  for (const char* changes :
       {"", R"(, "vocab_size": 126977)", R"(, "vocab_size": 131072)", R"(, "num_hidden_layers": 50)"}) {
    CHECK(check_config(changes).verdict == Verdict::NoHang);
  }
  const Report report = check_config(R"(, "vocab_size": 126976)");
  CHECK(report.dimensions == std::vector<std::string>{"vocab_size"});
  CHECK(must(report.model).dimensions.at(5).nearest == "126977");
}

TEST_CASE("a model that does not fit is told which set would") {
  const Report report = check_config(R"(, "intermediate_size": 12288)");
  CHECK(report.verdict == Verdict::DmaMismatch);
  CHECK(report.dimensions == std::vector<std::string>{"intermediate_size"});
  CHECK(must(report.model).fitting_sets == std::vector<std::string>{"smaller"});
  CHECK(check_config(R"(, "num_key_value_heads": 16)").dimensions == std::vector<std::string>{"num_key_value_heads"});
  CHECK(check_config(R"(, "model_type": "qwen3")").dimensions == std::vector<std::string>{"model_type"});
}

TEST_CASE("a config reads the same as people really have it") {
  const auto sizes = must(flm::parse_model_config(fmt::format(R"({{{}, "head_dim": 128}})", kShape))).sizes;
  for (const std::string& text :
       {fmt::format("\xEF\xBB\xBF{{\r\n{}\r\n}}\r\n", kShape), fmt::format(R"({{"text_config": {{{}}}}})", kShape),
        fmt::format(R"({{{}, "head_dim": null, "vision_config": {{"hidden_size": 1152}}}})", kShape),
        fmt::format(R"({{{}, "head_dim": 128.0}})", kShape)}) {
    CHECK(must(flm::parse_model_config(text)).sizes == sizes);
  }
  CHECK_CONTAINS(error_of(flm::parse_model_config(R"({"hidden_size": "4096"})")), "without quotes");
  CHECK_CONTAINS(error_of(flm::parse_model_config(R"({"hidden_size": 0})")), "whole number");
  CHECK_CONTAINS(error_of(flm::parse_model_config("{\n\"a\": 1,\n}")), "line 3");
  CHECK_CONTAINS(error_of(flm::parse_model_config("{}")), "no hidden_size");
  CHECK_CONTAINS(error_of(flm::parse_model_config(Bytes(5000, '[') + Bytes(5000, ']'))), "nested");
}

TEST_CASE("check --model finds the xclbins where FastFlowLM does") {
  const TempDir folder;
  std::ignore = folder.write("flm/xclbins/Mine/layer.xclbin", write_xclbin(llama_like(12288).pdi(), 8));
  std::ignore = folder.write("flm/flm", "");
  for (const char* model : {"Mine", "Other"})
    std::ignore = folder.write(fmt::format("{}/config.json", model), fmt::format("{{{}}}", kShape));
  for (const char* command : {"FLM_XCLBIN_PATH=flm xdna-trace check --model Mine",
                              "FLM_XCLBIN_PATH=flm/xclbins/ xdna-trace check --model Mine/",
                              "PATH=$PATH:flm xdna-trace check --model Mine/config.json",
                              "cd Mine; xdna-trace check --model . --xclbins ../flm",
                              "xdna-trace check --model Other --xclbins flm/xclbins/Mine"}) {
    CHECK_CONTAINS(shell(fmt::format("cd {}; {}", folder.path(), command)).output,
                   "intermediate_size is 14336, built for 12288");
  }
  CHECK(shell(fmt::format("cd {}; xdna-trace check --model Other --xclbins flm", folder.path())).status == 4);
}

}  // namespace xdna::test
