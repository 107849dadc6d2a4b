#include "cli/recording.h"
#include "record/collector.h"

namespace xdna {
namespace {

/// What `record` runs as root.
class Collect : public Subcommand {
 public:
  [[nodiscard]] Help help() const override { return {"collect", "", "xdna-trace record -- COMMAND"}; }

  void declare(Arguments& arguments) override {
    arguments.required("socket", socket_, "NAME", "The recorder's socket");
    arguments.choice("--streams", streams_, {kStreamModes.begin(), kStreamModes.end()}, "As for record");
    arguments.number("--root", options_.root_pid, "The process whose descendants are followed, or 0 for all");
    arguments.flag("--release", options_.release_idle_driver, "Let the driver be unloaded while it is not in use");
    arguments.flag("--buffers", options_.keep_buffers, "As for record");
    arguments.flag("--kprobes", options_.force_kprobes, "As for record");
    arguments.flag("--verbose", options_.verbose, "As for record");
  }

  Result<int> run() override {
    options_.streams = stream_mode(streams_);
    TRY(run_collector(socket_, options_));
    return kOk;
  }

 private:
  std::string socket_, streams_ = "sample";
  SourceOptions options_;
};

}  // namespace

std::unique_ptr<Subcommand> collect_subcommand() { return std::make_unique<Collect>(); }

}  // namespace xdna
