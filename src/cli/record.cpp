#include <fmt/chrono.h>

#include "cli/command.h"
#include "diagnose/diagnose.h"
#include "record/session.h"
#include "report/json_report.h"
#include "report/text_report.h"

namespace xdna {
namespace {

class Record : public Subcommand {
 public:
  [[nodiscard]] Help help() const override {
    return {"record", "Run the command after -- and print the verdict as soon as its NPU work stalls",
            "xdna-trace record -o run.xtrace -- flm run llama3.2:1b"};
  }

  void declare(Arguments& arguments) override {
    arguments.text("-o,--output", options_.output, "FILE", "The capture to write (default: xdna-DATE-TIME.xtrace)");
    arguments.seconds("--stall", stall_seconds_, "How long a job or wait may take before it counts as stalled");
    arguments.choice("--streams", options_.streams, {"sample", "all", "none"},
                     "Which instruction streams to copy at submission");
    arguments.flag("--buffers", options_.keep_buffers,
                   "Also keep the buffers' contents, for replay. They hold weights and prompts");
    arguments.flag("--probe", probe_, "At a stall, also ask the firmware for the state of every tile");
    arguments.flag("--passive", passive_, "Never ask the driver or the firmware anything");
    arguments.flag("--json", options_.machine_readable, "Print each report as one line of JSON, on standard error");
    arguments.flag("--kprobes", options_.force_kprobes, "Hook the ioctl with kprobes even where trampolines work");
    arguments.flag("--verbose", options_.verbose, "Show libbpf's messages");
    arguments.rest(options_.command);
  }

  Result<int> run() override {
    if (options_.command.empty())
      return usage_error("name the command to record after --, as in: xdna-trace record -- flm run MODEL");
    if (probe_ && passive_) return usage_error("--probe and --passive exclude each other");
    if (options_.output == "-") return usage_error("standard output is the command's; give -o a file");
    if (options_.output.empty())
      options_.output = fmt::format("xdna-{:%Y%m%d-%H%M%S}.xtrace", fmt::localtime(std::time(nullptr)));
    options_.stall_ns = static_cast<uint64_t>(stall_seconds_ * kSecond);
    if (probe_ || passive_) options_.query_mode = probe_ ? QueryMode::ContextsAndArray : QueryMode::Never;
    return record_command(options_,
                          [this](const Timeline& timeline, Moment moment) { return analyse(timeline, moment); });
  }

 private:
  [[nodiscard]] Analysis analyse(const Timeline& timeline, Moment moment) const {
    const Report report = diagnose(timeline, {.live = moment == Moment::Live});
    Analysis::State state =
        report.verdict == Verdict::Undetermined ? Analysis::State::Undetermined : Analysis::State::Decided;
    if (!report.hang_observed) state = Analysis::State::Healthy;
    const std::string key =
        fmt::format("{} {} {} {} {} {}", name_of(report.verdict), name_of(report.confidence), report.hang_observed,
                    report.submission.value_or(0), report.candidates.size(), report.dimensions.size());
    return {state, key, options_.machine_readable ? json_text(report, true) : to_text(report)};
  }

  RecordOptions options_;
  double stall_seconds_ = 1;
  bool probe_ = false, passive_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> record_subcommand() { return std::make_unique<Record>(); }

}  // namespace xdna
