#include "diagnose/diagnose.h"

#include "cli/command.h"
#include "report/json_report.h"
#include "report/text_report.h"
#include "timeline/load.h"

namespace xdna {
namespace {

class Diagnose : public Subcommand {
 public:
  [[nodiscard]] Help help() const override {
    return {"diagnose", "Say why a recorded run hung", "xdna-trace diagnose run.xtrace"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("capture", capture_, "FILE", "A capture, or - for standard input");
    arguments.text("--baseline", baseline_, "FILE",
                   "A capture of a good run, to show the first stream that differs from it");
    arguments.flag("--json", json_, "Print the report as JSON");
  }

  Result<int> run() override {
    if (capture_ == "-" && baseline_ == "-") return usage_error("only one file can come from standard input");
    const Timeline timeline = TRY(load_timeline(capture_));
    const auto good = baseline_.empty() ? std::nullopt : std::optional(TRY(load_timeline(baseline_)));
    Report report = diagnose(timeline, {.baseline = good ? &*good : nullptr});
    if (const Verdict verdict = good ? diagnose(*good).verdict : Verdict::NoHang; verdict != Verdict::NoHang) {
      report.missing.push_back(
          fmt::format("The baseline may not be a good run: its own verdict is {}.", name_of(verdict)));
    }
    TRY(print(json_ ? json_text(report) : to_text(report)));
    return exit_code(report.verdict);
  }

 private:
  std::string capture_, baseline_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> diagnose_subcommand() { return std::make_unique<Diagnose>(); }

}  // namespace xdna
