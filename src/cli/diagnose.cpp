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
    arguments.flag("--json", json_, "Print the report as JSON");
  }

  Result<int> run() override {
    const Report report = diagnose(TRY(load_timeline(capture_)));
    TRY(print(json_ ? json_text(report) : to_text(report)));
    return exit_code(report.verdict);
  }

 private:
  std::string capture_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> diagnose_subcommand() { return std::make_unique<Diagnose>(); }

}  // namespace xdna
