#include <fmt/format.h>

#include <filesystem>
#include <map>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/command.h"
#include "kernels/attention.h"

namespace xdna {
namespace {

class Workload : public Subcommand {
 public:
  [[nodiscard]] Help help() const override {
    return {"workload", "Run one of our own kernels through XRT, and check its output",
            "xdna-trace workload attention --heads 32 --kv-heads 16 --built-for kv-heads=8"};
  }

  void declare(Arguments& arguments) override {
    arguments.choice("kernel", kernel_, {"attention"},
                     "The kernel: prefill attention's data movement, without its arithmetic");
    arguments.number("--heads", shape_.heads, "Query heads");
    arguments.number("--kv-heads", shape_.kv_heads, "Key/value heads");
    arguments.number("--head-dim", shape_.head_dim, "Head size: 64, 96, 128 or 256");
    arguments.number("--tokens", shape_.tokens, "Prompt length");
    arguments.text("--built-for", built_for_, "KEY=N,...",
                   "Load a design built for other heads, kv-heads or head-dim. It may hang the NPU");
    arguments.number("--repeat", repeat_, "How many times to run it, in one context");
    arguments.seconds("--timeout", timeout_seconds_, "How long to wait for a run");
    arguments.text("--emit", emit_, "DIR", "Write the xclbin and the stream here, and run nothing");
    arguments.flag("--json", json_, "Print the result as JSON");
  }

  Result<int> run() override {
    const Result<AttentionShape> built =
        validate(shape_).and_then([this] { return within("--built-for", built_shape()); });
    if (!built) return usage_error(built.error().message);
    if (repeat_ == 0) return usage_error("--repeat must be at least 1");
    if (!emit_.empty()) return emit(*built);

    const std::filesystem::path runner = std::filesystem::path(own_executable()).replace_filename("xdna-trace-runner");
    if (access(runner.c_str(), X_OK) != 0) {
      return fail(
          "running a workload needs xdna-trace-runner, which is built only where XRT 2.21 or later is installed. "
          "Install libxrt-dev and build again, or use --emit DIR or scripts/lab");
    }
    std::vector<std::string> command{runner, kernel_};
    for (const uint32_t number :
         {shape_.heads, shape_.kv_heads, shape_.head_dim, shape_.tokens, built->heads, built->kv_heads, built->head_dim,
          repeat_, static_cast<uint32_t>(timeout_seconds_ * 1000), json_ ? 1U : 0U}) {
      command.push_back(std::to_string(number));
    }
    return execute(command);
  }

 private:
  [[nodiscard]] Result<AttentionShape> built_shape() const {
    AttentionShape built = shape_;
    const std::map<std::string_view, uint32_t*> fields{
        {"heads", &built.heads}, {"kv-heads", &built.kv_heads}, {"head-dim", &built.head_dim}};
    for (const std::string_view setting : split(built_for_, ", ")) {
      const size_t equals = std::min(setting.find('='), setting.size());
      const auto field = fields.find(setting.substr(0, equals));
      const uint64_t value = parse_number(slice(setting, equals + 1)).value_or(UINT64_MAX);
      if (field == fields.end() || value > UINT32_MAX)
        return fail("'{}' is not heads=N, kv-heads=N or head-dim=N", printable(setting));
      *field->second = low_word(value);
    }
    built.tokens = 1;
    TRY(validate(built));
    return built;
  }

  [[nodiscard]] Result<int> emit(const AttentionShape& built) const {
    std::error_code reported_by_write;
    std::filesystem::create_directories(emit_, reported_by_write);
    TRY(write_file(emit_ + "/attention.xclbin", attention_xclbin(built)));
    TRY(write_file(emit_ + "/attention.txn", attention_stream(shape_)));
    const std::string sizes = fmt::format("{}", fmt::join(attention_buffer_bytes(shape_), ","));
    TRY(print(json_ ? fmt::format("{{\"xclbin\":\"attention.xclbin\",\"stream\":\"attention.txn\",\"buffers\":[{}]}}\n",
                                  sizes)
                    : fmt::format("Wrote attention.xclbin and attention.txn to {}. The buffers are {} bytes.\n",
                                  printable(emit_), sizes)));
    return kOk;
  }

  std::string kernel_, built_for_, emit_;
  AttentionShape shape_;
  uint32_t repeat_ = 1;
  double timeout_seconds_ = 10;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> workload_subcommand() { return std::make_unique<Workload>(); }

}  // namespace xdna
