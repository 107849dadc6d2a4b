#include "diagnose/check_model.h"
#include "diagnose/design_checker.h"
#include "formats/xclbin.h"
#include "support/designs.h"
#include "support/harness.h"

namespace xdna::test {
namespace {

constexpr const char* kShape = R"("hidden_size": 4096, "intermediate_size": 14336, "num_attention_heads": 32,
"num_key_value_heads": 8, "vocab_size": 128256)";

/// The rings by which the Llama layout is known, for a model of the size above, with nothing behind them.
DesignBuilder llama_like(uint32_t intermediate) {
  DesignBuilder design;
  const auto ring = [&](uint8_t column, uint8_t row, Direction direction, uint8_t index, uint32_t bytes) {
    const uint32_t number = (direction == Direction::Mm2s ? 6 : 0) + index + (row == 1 ? index % 2 * 24 : 0);
    design.ring(
        {{column, row}, direction, index}, number,
        {{.length = bytes / 4, .acquires = 1, .acquire_lock = row == 1 ? 64U : 0U, .acquire_value = lock_field(-1)}});
  };
  using enum Direction;
  for (const uint8_t column : {0, 1, 6, 7}) ring(column, 1, S2mm, 4, 10240);
  ring(0, 1, Mm2s, 4, 516);
  ring(1, 1, S2mm, 0, 516);
  ring(2, 2, S2mm, 0, 8192);
  ring(2, 2, Mm2s, 0, 8196);
  ring(2, 3, S2mm, 0, 12288);
  ring(2, 3, S2mm, 1, 256);
  ring(3, 1, S2mm, 0, 16384);
  ring(5, 1, S2mm, 0, 2 * intermediate);
  ring(5, 1, Mm2s, 5, 8192);
  design.cdo().block_write(register_address({2, 2}, 0x20AB8), pack_words({0, 31U << 21 | 0xD07DD}));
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
  return check_model(config, "own", {set_of("own", 14336), set_of("smaller", 12288), damaged});
}

}  // namespace

TEST_CASE("a layer design's shape is read from its rings, and an unknown layout gives none") {
  CHECK(must(set_of("", 14336).signature.layer).shape == flm::Shape{4096, 14336, 128, 4096, 1024, 32});
  DesignBuilder odd = llama_like(14336);
  odd.cdo().write(descriptor_register({3, 1}, 0), 100);
  for (const Bytes& pdi : {odd.pdi(), through_core().pdi()})
    CHECK_FALSE(DesignChecker(must(parse_pdi(pdi))).signature().layer);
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
