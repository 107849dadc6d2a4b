// What kernel authors run: a full ELF, and cores that compute.
#include "lab/lab.h"
#include "support/elf_files.h"
#include "support/script.h"

namespace xdna::test {
namespace {

/// As aiebu makes it.
std::string full_elf(const TempDir& folder, const Bytes& stream) {
  std::ignore = folder.write("design.pdi", loopback().pdi());
  std::ignore = folder.write("stream.txn", loading(1, stream));
  std::ignore = folder.write("config.json", R"({"xrt-kernels": [{"name": "main",
      "arguments": [{"name": "a", "type": "char *", "offset": "0x0"}, {"name": "b", "type": "char *", "offset": "0x8"},
                    {"name": "c", "type": "char *", "offset": "0x10"}],
      "instance": [{"id": "run", "TXN_ctrl_code_file": "stream.txn"}], "PDIs": [{"id": 1, "PDI_file": "design.pdi"}]}]})");
  REQUIRE(shell(fmt::format("cd {}; aiebu-asm -t aie2_config -j config.json -o full.elf", folder.path())).status == 0);
  return folder.path("full.elf");
}

}  // namespace

TEST_CASE("a full ELF is recorded with the design that its stream loads, and its hang replays", "[authors]") {
  const TempDir folder;
  CHECK(shell("xdna-trace check --kernel main " + full_elf(folder, good())).status == 0);
  CHECK(shell("full-elf-client " + folder.path("full.elf")).status == 0);
  Recorded run("full-elf-client " + full_elf(folder, starved()));
  const nlohmann::json report = run.finish(3);
  CHECK(report["verdict"] == "dma-mismatch");
  CHECK(report["confidence"] == "proven");
  CHECK(replay(run.capture())["replay"]["reproduced"] == true);
}

TEST_CASE("the computing kernels pass, and built for another shape hang, replay and shrink", "[authors]") {
  for (const char* shape : {"attention --heads 6 --kv-heads 2 --head-dim 96 --tokens 5",
                            "attention --tokens 16 --heads 2 --kv-heads 2 --flow elf",
                            "decode --tokens 2 --hidden 20 --vocab 77 --flow elf"})
    CHECK(shell(fmt::format("xdna-trace workload {} --compute", shape)).status == 0);
  for (const char* shape :
       {"attention --kv-heads 16 --built-for kv-heads=8", "decode --hidden 8 --built-for vocab=512"}) {
    CAPTURE(shape);
    Recorded run(fmt::format("xdna-trace workload {} --compute", shape));
    CHECK(run.finish(3)["verdict"] == "dma-mismatch");
    CHECK(replay(run.capture())["replay"]["reproduced"] == true);
    const nlohmann::json small =
        json_of(fmt::format("xdna-trace replay --json --offline --minimize {0} -o {0}.small", run.capture()))["replay"];
    CHECK(small["minimized"]["hangs"] == true);
    CHECK(small["minimized"]["ops"] < small["ops"]);
  }
}

}  // namespace xdna::test
