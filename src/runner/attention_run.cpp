#include "runner/attention_run.h"

#include <xrt/experimental/xrt_xclbin.h>
#include <xrt/xrt_bo.h>
#include <xrt/xrt_device.h>
#include <xrt/xrt_hw_context.h>
#include <xrt/xrt_kernel.h>

#include <random>
#include <span>

#include "base/text.h"
#include "formats/ert.h"
#include "formats/xclbin.h"

namespace xdna {
namespace {

constexpr uint64_t kRunTxn = 3;  // the kernel's first argument

std::span<char> contents(xrt::bo& buffer) { return {buffer.map<char*>(), buffer.size()}; }

Bytes noise(uint64_t size, uint32_t seed) {
  std::mt19937_64 random(seed);
  Bytes bytes(size, '\0');
  for (size_t at = 0; at < size; at += 8) store<uint64_t>(bytes, at, random());
  return bytes;
}

void upload(xrt::bo& buffer, ByteView data) {
  std::ranges::copy(data, contents(buffer).begin());
  buffer.sync(XCL_BO_SYNC_BO_TO_DEVICE);
}

void run_on(xrt::device& device, const AttentionPlan& plan, const std::function<void(const RunOutcome&)>& conclude) {
  using enum RunOutcome::Kind;
  const Bytes design = attention_xclbin(plan.built);
  const xrt::hw_context context(device,
                                device.register_xclbin(xrt::xclbin(std::vector<char>(design.begin(), design.end()))));
  const xrt::kernel kernel(context, kKernelName);

  const Bytes stream = attention_stream(plan.shape);
  xrt::bo instructions(device, stream.size(), xrt::bo::flags::cacheable,
                       static_cast<xrt::memory_group>(kernel.group_id(1)));
  upload(instructions, stream);
  xrt::run run(kernel);
  run.set_arg(0, kRunTxn);
  run.set_arg(1, instructions);
  run.set_arg(2, low_word(stream.size() / 4));

  const auto sizes = attention_buffer_bytes(plan.shape);
  std::vector<xrt::bo> buffers;
  for (const uint64_t size : sizes) {
    const int argument = static_cast<int>(kFirstBufferArgument + buffers.size());
    buffers.emplace_back(device, size, xrt::bo::flags::host_only,
                         static_cast<xrt::memory_group>(kernel.group_id(argument)));
    run.set_arg(argument, buffers.back());
  }
  const Bytes query = noise(sizes[kQuery], 1);
  const Bytes key_value = noise(sizes[kKeyValue], 2);
  upload(buffers[kQuery], query);
  upload(buffers[kKeyValue], key_value);
  const Bytes expected = attention_reference(plan.shape, query, key_value);
  const Bytes blank(expected.size(), '\0');

  for (uint32_t count = 1; count <= plan.repeat; ++count) {
    upload(buffers[kOutput], blank);
    run.start();
    const auto state = static_cast<ErtState>(run.wait(plan.timeout));
    if (state == ErtState::Timeout) return conclude({Hung, count, "it timed out"});
    if (state != ErtState::Completed) return conclude({Failed, count, "it ended in state " + name_of(state)});
    buffers[kOutput].sync(XCL_BO_SYNC_BO_FROM_DEVICE);
    const ByteView output(contents(buffers[kOutput]).data(), expected.size());
    if (output != expected) {
      return conclude({WrongOutput, count,
                       fmt::format("its output is wrong from byte {}",
                                   std::ranges::mismatch(output, expected).in1 - output.begin())});
    }
  }
  conclude({Passed, plan.repeat, fmt::format("all {} output bytes match the CPU's", expected.size())});
}

}  // namespace

Result<> run_attention(const AttentionPlan& plan, const std::function<void(const RunOutcome&)>& conclude) {
  std::optional<xrt::device> device;
  try {
    run_on(device.emplace(0), plan, conclude);
    return {};
  } catch (const std::exception& error) {
    if (device) return fail("XRT failed: {}. If it could not map a buffer, raise `ulimit -l`", printable(error.what()));
    return fail("XRT cannot open the NPU: {}. Check that /dev/accel/accel0 exists and that you are in the render group",
                printable(error.what()));
  }
}

}  // namespace xdna
