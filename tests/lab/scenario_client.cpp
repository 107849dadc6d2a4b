// usage: scenario-client MODE N. Runs a small attention kernel N - 1 times, prints "next PID", and does as MODE says.
// The text of PROMPT, if that is set, is put in an input buffer.
#include <csignal>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "kernels/attention.h"
#include "lab/xrt_run.h"
#include "runner/orphan_wait.h"

namespace xdna {
namespace {

constexpr AttentionShape kShape{4, 2, 64, 1}, kOtherShape{4, 4, 64, 1};
volatile std::sig_atomic_t told = 0;

struct Model {
  xrt::device device{0};
  xrt::hw_context context = open_context(device, attention_pdi(kShape));
  Run loader{context, 64 * kKiB};
  xrt::run& run = loader.load(attention_stream(kShape));
};

/// Goes on after any failure but a timeout, as FastFlowLM's wrapper does. Not inlined, so that stacks name it.
[[gnu::noinline]] void infer(Model& model, uint64_t times = 1) {
  for (uint64_t i = 0; i < times; ++i) {
    model.run.start();
    if (model.run.wait() == ERT_CMD_STATE_TIMEOUT) throw std::runtime_error("timed out");
  }
}

void be_busy(uint64_t ns) {
  for (const uint64_t start_ns = now_ns(); now_ns() - start_ns < ns;) {
  }
}

void misbehave(std::string_view mode, std::optional<Model>& holder) {
  if (!holder) return;
  Model& model = *holder;
  if (mode == "mismatch") {
    model.loader.load(attention_stream(kOtherShape));
  } else if (mode == "turncoat") {
    // Submits a job that hangs, and then stops being the user who submitted it.
    model.loader.load(attention_stream(kOtherShape)).start();
    if (setresuid(1000, 1000, 1000) != 0) throw std::runtime_error("cannot change user");
    if (model.run.wait() == ERT_CMD_STATE_TIMEOUT) throw std::runtime_error("timed out");
  } else if (mode == "freed") {
    const uint64_t address = xrt::ext::bo(model.device, 64 * kKiB).address();
    model.run.set_arg(kFirstBufferArgument + 1, address);
  } else if (mode == "orphan") {
    std::ignore = wait_for_orphan(0, 1'000'000, 600'000);
  } else if (mode == "spin") {
    for (model.run.start(); model.run.state() != ERT_CMD_STATE_COMPLETED;) be_busy(kMillisecond);
  } else if (mode == "busy") {
    be_busy(2 * kSecond);
  } else if (mode == "nap" || mode == "reopen") {
    if (mode == "reopen") holder.reset();
    while (read_attribute("/sys/class/accel/accel0/device/power/runtime_status") != "suspended") usleep(100'000);
    if (mode == "reopen") holder.emplace();
  } else if (mode == "crash") {
    std::abort();
  } else if (mode == "stop") {
    std::ignore = raise(SIGSTOP);
  } else if (mode == "neighbour") {
    // Works until SIGUSR1, and then keeps its context until it is killed.
    while (told == 0) {
      infer(model);
      usleep(40'000);
    }
    fmt::print(stderr, "quiet\n");
    while (true) pause();
  }
}

}  // namespace
}  // namespace xdna

int main(int argc, char** argv) try {
  using namespace xdna;
  if (argc != 3) return 2;
  std::ignore = std::signal(SIGUSR1, [](int /*number*/) { told = 1; });
  std::optional<Model> model(std::in_place);
  if (const char* prompt = std::getenv("PROMPT")) model->loader.fill_input(prompt);
  infer(*model, parse_number(argv[2]).value_or(1) - 1);
  fmt::print(stderr, "next {}\n", getpid());
  try {
    misbehave(argv[1], model);
    if (model) infer(*model, 3);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    std::_Exit(3);  // XRT's destructors would wait for the hung run
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
