// usage: scenario-client MODE N. Runs a small attention kernel N - 1 times, prints "next PID", and does as MODE says.
// The text of PROMPT, if that is set, is put in an input buffer. If GATED is set, it stops after its first run, and
// prints "ready PID", until it gets SIGUSR1.
#include <csignal>
#include <deque>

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
  Model() = default;
  explicit Model(xrt::device shared) : device(std::move(shared)) {}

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

void keep_two_in_flight(Model& model, const std::function<bool()>& goes_on) {
  Run second(model.context, 64 * kKiB);
  std::array runs{&model.run, &second.load(attention_stream(kShape))};
  runs[0]->start();
  for (; goes_on(); std::swap(runs[0], runs[1])) {
    runs[1]->start();
    runs[0]->wait();
    usleep(10'000);
  }
  runs[0]->wait();
}

/// Works until SIGUSR1, and then keeps its contexts until it is killed.
[[noreturn]] void be_neighbour(std::string_view mode, Model& model, std::deque<Model>& others) {
  if (mode == "busy-neighbour") keep_two_in_flight(model, [] { return told == 0; });
  while (told == 0) {
    for (Model& other : others) other.run.start();
    infer(model);
    for (Model& other : others) other.run.wait();
    usleep(others.empty() ? 40'000 : 120'000);
  }
  fmt::print(stderr, "quiet\n");
  while (true) pause();
}

/// Takes all but two of the NPU's 16 contexts, so that the program beside it has the 15th. A hung job of an earlier run
/// may still hold some.
void crowd(const xrt::device& device, std::deque<Model>& others) {
  try {
    while (others.size() < 15) others.emplace_back(device);
  } catch (const std::exception& full) {
    fmt::print(stderr, "{}\n", full.what());
  }
  for (int spare = 0; spare < 2 && !others.empty(); ++spare) others.pop_back();
}

void pass_gate() {
  fmt::print(stderr, "ready {}\n", getpid());
  while (told == 0) usleep(20'000);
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
  } else if (mode == "pairs") {
    keep_two_in_flight(model, [left = 100]() mutable { return --left > 0; });
  } else if (mode == "churn") {
    holder.emplace();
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
  const std::string_view mode = argv[1];
  std::deque<Model> others;
  if (mode == "crowded-neighbour") crowd(model->device, others);
  uint64_t runs = parse_number(argv[2]).value_or(1) - 1;
  if (std::getenv("GATED") != nullptr && runs > 0) {
    infer(*model);
    --runs;
    pass_gate();
  }
  infer(*model, runs);
  fmt::print(stderr, "next {}\n", getpid());
  try {
    if (mode.ends_with("neighbour")) be_neighbour(mode, *model, others);
    misbehave(mode, model);
    if (model) infer(*model, 3);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    std::_Exit(3);  // XRT's destructors would wait for the hung run
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
