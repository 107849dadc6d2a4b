// Goes from prefill to decode in one process, as FastFlowLM does: a runlist of 33 for each token, with the
// streams rebuilt into the same buffers. At token 500, run 30 gets a stream for another intermediate size.
#include <xrt/experimental/xrt_ext.h>
#include <xrt/experimental/xrt_kernel.h>
#include <xrt/experimental/xrt_xclbin.h>

#include "formats/xclbin.h"
#include "kernels/decode.h"

namespace xdna {
namespace {

constexpr uint32_t kLayers = 32, kBadToken = 500, kBadRun = 30;
constexpr size_t kStreamRoom = 16 * kKiB;

class Run {
 public:
  Run(const xrt::hw_context& context, uint64_t buffer_bytes)
      : kernel_(context, kKernelName),
        stream_(context.get_device(), kStreamRoom, xrt::bo::flags::cacheable,
                static_cast<xrt::memory_group>(kernel_.group_id(1))),
        run_(kernel_) {
    run_.set_arg(0, uint64_t{3});
    run_.set_arg(1, stream_);
    for (int argument = 3; argument < 6; ++argument)
      run_.set_arg(argument, buffers_.emplace_back(xrt::ext::bo(context.get_device(), buffer_bytes)));
  }

  xrt::run& load(ByteView stream) {
    std::ranges::copy(stream, stream_.map<char*>());
    run_.set_arg(2, low_word(stream.size() / 4));
    return run_;
  }

 private:
  xrt::kernel kernel_;
  xrt::bo stream_;
  std::vector<xrt::bo> buffers_;
  xrt::run run_;
};

xrt::hw_context open_context(xrt::device& device, ByteView pdi) {
  const Bytes file = write_xclbin(pdi, 8);
  return {device, device.register_xclbin(xrt::xclbin(std::vector<char>(file.begin(), file.end())))};
}

/// Ends a stream with a long no-op, so that a token's streams are far more than the recorder samples.
Bytes lengthened(Bytes stream) {
  constexpr uint32_t kNoop = 0x83, kNoopBytes = 12 * kKiB;  // a timer op, which may have any length
  put(stream, 8, pack_words({u32(stream, 8) + 1, u32(stream, 12) + kNoopBytes}));
  return stream + pack_words({kNoop, kNoopBytes}) + Bytes(kNoopBytes - 8, '\0');
}

void chat() {
  const ModelShape shape{{1, 1, 64, 64}, 512, 1024, 2048, kLayers};
  ModelShape smaller = shape;
  smaller.intermediate = 512;
  xrt::device device(0);
  Run prefill(open_context(device, attention_pdi(shape)), kMiB);
  xrt::run& first = prefill.load(attention_stream(shape));
  first.start();
  first.wait2();

  const xrt::hw_context context = open_context(device, decode_pdi(shape));
  std::vector<Run> runs;
  runs.reserve(kLayers + 1);
  while (runs.size() <= kLayers) runs.emplace_back(context, 64 * kKiB);
  xrt::runlist list(context);
  for (uint32_t token = 1; token <= kBadToken; ++token) {
    const Bytes layer = lengthened(layer_stream(shape, token % shape.tokens));
    list.reset();
    for (uint32_t i = 0; i < kLayers; ++i) {
      list.add(runs[i].load(token == kBadToken && i == kBadRun ? lengthened(layer_stream(smaller, token % shape.tokens))
                                                               : layer));
    }
    list.add(runs[kLayers].load(lm_head_stream(shape)));
    list.execute();
    list.wait();
  }
}

}  // namespace
}  // namespace xdna

int main() {
  try {
    xdna::chat();
  } catch (const std::exception& error) {
    fmt::print("{}\n", error.what());
    return 3;
  }
}
