// For libFuzzer. XDNA_FUZZ names the target; its seeds are written to the folder of that name. See scripts/fuzz.
#include <cstdlib>
#include <filesystem>

#include "base/file.h"
#include "fuzz/targets.h"

namespace {

void (*target)(xdna::ByteView) = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  const char* name = std::getenv("XDNA_FUZZ");
  const auto& targets = xdna::test::fuzz_targets();
  if (name == nullptr || !targets.contains(name)) {
    for (const auto& [known, unused] : targets) fmt::print("{}\n", known);
    std::exit(name != nullptr ? 2 : 0);
  }
  target = targets.at(name).run;
  std::filesystem::create_directories(name);
  int number = 0;
  for (const xdna::Bytes& seed : targets.at(name).seeds())
    std::ignore = xdna::write_file(fmt::format("{}/seed-{}", name, ++number), seed);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  target({data, size});
  return 0;
}
