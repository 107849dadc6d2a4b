// FastFlowLM 0.9.43, most of whose layer designs are laid out in a way that we cannot read.
#include <set>

#include "base/text.h"
#include "flm/xclbin_sets.h"
#include "support/flm_runs.h"
#include "support/harness.h"

namespace xdna::test {

TEST_CASE("a set of FastFlowLM 0.9.43 reads as it does in 0.9.45, or not at all") {
  const auto older = flm::read_sets(corpus_path("FastFlowLM-0.9.43/src/xclbins"));
  const auto newer = flm::read_sets(flm_xclbins());
  size_t compared = 0;
  for (const flm::XclbinSet& set : older) {
    const auto same = std::ranges::find(newer, set.name, &flm::XclbinSet::name);
    if (!set.signature.layer || same == newer.end()) continue;
    CAPTURE(set.name);
    CHECK(must(set.signature.layer).family == must(same->signature.layer).family);
    CHECK(must(set.signature.layer).shape == must(same->signature.layer).shape);
    ++compared;
  }
  CHECK(compared == 17);
}

TEST_CASE("no working model of FastFlowLM 0.9.43 is convicted, by its config or by its streams") {
  const std::string xclbins = corpus_path("FastFlowLM-0.9.43/src/xclbins");
  const std::string streams = shared_path("flm-runs/txn");
  for (const auto& [name, set] : {std::pair("llama-8b", "Llama-3.1-8B-NPU2"), {"qwen3-1.7b", "Qwen3-1.7B-NPU2"}}) {
    const std::string folder = shared_path(fmt::format("flm-runs/0.9.43/{}", name));
    CAPTURE(name);
    CHECK(shell(fmt::format("xdna-trace check --model {} --xclbins {}/{}", folder, xclbins, set))
              .output.starts_with("undetermined"));

    const Bytes table = contents(folder + "/runs.tsv");
    std::set<std::string> commands;
    for (const std::string_view line : split(table, "\n")) {
      const auto fields = split(line, "\t");
      if (fields.at(0) == "phase") continue;
      commands.insert(fmt::format("xdna-trace check --xclbin {}/{} --buffers {} {}/{}", xclbins, fields.at(2),
                                  fields.at(4), streams, fields.at(3)));
    }
    CHECK(commands.size() > 10);
    for (const std::string& command : commands) {
      const Finished run = shell(command);
      INFO(command << "\n" << run.output);
      CHECK(run.status == 0);
    }
  }
}

}  // namespace xdna::test
