#include "cli/command.h"
#include "record/collector.h"

namespace xdna {
namespace {

/// What `record` runs as root.
class Collect : public Subcommand {
 public:
  [[nodiscard]] Help help() const override { return {"collect", "", "xdna-trace record -- COMMAND"}; }

  void declare(Arguments& arguments) override {
    arguments.required("socket", socket_, "NAME", "The recorder's socket");
    arguments.choice("--streams", streams_, {"sample", "all", "none"}, "As for record");
    arguments.flag("--buffers", options_.keep_buffers, "As for record");
    arguments.flag("--kprobes", options_.force_kprobes, "As for record");
    arguments.flag("--verbose", options_.verbose, "As for record");
  }

  Result<int> run() override {
    if (streams_ != "sample") options_.streams = streams_ == "all" ? STREAMS_ALL : STREAMS_NONE;
    TRY(run_collector(socket_, options_));
    return kOk;
  }

 private:
  std::string socket_, streams_ = "sample";
  ProbeOptions options_;
};

}  // namespace

std::unique_ptr<Subcommand> collect_subcommand() { return std::make_unique<Collect>(); }

}  // namespace xdna
