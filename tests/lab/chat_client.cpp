// Goes from prefill to decode in one process, as FastFlowLM does: a runlist of 33 for each token, with the
// streams rebuilt into the same buffers. At token 500, run 30 gets a stream for another intermediate size.
// With --version it answers as FastFlowLM does, and with --prefill it stops after that.
#include "kernels/decode.h"
#include "lab/xrt_run.h"

namespace xdna {
namespace {

constexpr uint32_t kLayers = 32, kBadToken = 500, kBadRun = 30;

/// So that a token's streams are far more than the recorder samples.
Bytes long_layer(const ModelShape& shape, uint32_t token) {
  return lengthened(layer_stream(shape, token % shape.tokens), 12 * kKiB);
}

void chat(bool only_prefill) {
  const ModelShape shape{{1, 1, 64, 64}, 512, 1024, 2048, kLayers};
  ModelShape smaller = shape;
  smaller.intermediate = 512;
  xrt::device device(0);
  Run prefill(open_context(device, attention_pdi(shape)), kMiB);
  xrt::run& first = prefill.load(attention_stream(shape));
  first.start();
  first.wait2();
  if (only_prefill) {
    sleep(3);
    return;
  }

  const xrt::hw_context context = open_context(device, decode_pdi(shape));
  std::vector<Run> runs;
  runs.reserve(kLayers + 1);
  while (runs.size() <= kLayers) runs.emplace_back(context, 64 * kKiB);
  xrt::runlist list(context);
  for (uint32_t token = 1; token <= kBadToken; ++token) {
    const Bytes layer = long_layer(shape, token);
    list.reset();
    for (uint32_t i = 0; i < kLayers; ++i) {
      list.add(runs[i].load(token == kBadToken && i == kBadRun ? long_layer(smaller, token) : layer));
    }
    list.add(runs[kLayers].load(lm_head_stream(shape)));
    list.execute();
    list.wait();
  }
}

}  // namespace
}  // namespace xdna

int main(int count, char** arguments) {
  const std::string_view option = count > 1 ? arguments[1] : "";
  try {
    if (option == "--version") {
      fmt::print("FLM v0.0.1\n");
    } else {
      xdna::chat(option == "--prefill");
    }
  } catch (const std::exception& error) {
    fmt::print("{}\n", error.what());
    return 3;
  }
}
