#include "doctor/doctor_report.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/json_report.h"
#include "report/table.h"
#include "report/text_report.h"

namespace xdna {

DoctorReport::DoctorReport(std::vector<Check> all_checks, std::vector<SelfTest> all_tests)
    : checks(std::move(all_checks)), tests(std::move(all_tests)), report(report_on(checks)) {
  if (tests.empty()) return;
  report.next_step =
      "Please send this report to xdna-trace's authors, whose array model has yet to be compared with hardware.";
  report.summary = fmt::format("the NPU ran {} as the array model predicted", count_text(tests.size(), "kernel"));
  if (const SelfTest& last = tests.back(); !last.agrees()) {
    report.verdict = Verdict::Undetermined;
    report.summary = fmt::format("{}: the array model predicted {}, and on the NPU it was {}", last.name,
                                 last.predicted, last.observed);
  }
}

std::string DoctorReport::text(bool colour) const {
  const auto paint = [&](const std::string& word, Verdict verdict) { return colour ? coloured(word, verdict) : word; };
  std::string out = fmt::format(
      "{}: {}\n\n", paint(report.verdict == Verdict::NoHang ? "ready" : name_of(report.verdict), report.verdict),
      report.summary);
  for (const Check& check : checks) {
    constexpr std::array kLike{Verdict::NoHang, Verdict::Undetermined, Verdict::Undetermined, Verdict::SetupError};
    const std::string state = name_of(check.state);
    out += "  " + paint(state, kLike[static_cast<size_t>(check.state)]) +
           wrap(fmt::format("  {:<9}{:<12}", state, check.name), check.text).substr(2 + state.size());
    if (!check.fix.empty()) out += wrap(std::string(23, ' ') + "Fix: ", check.fix);
  }
  Table table{{"kernel", "the model predicts", "the NPU"}};
  for (const SelfTest& test : tests)
    table.push_back({test.name, test.predicted + ", " + name_of(test.predicted_verdict),
                     test.observed + ", " + name_of(test.verdict)});
  if (!tests.empty()) {
    out += "\nSelf-test, with xdna-trace " XDNA_VERSION "\n" + aligned(table);
    for (const std::string& detail : tests.back().agrees() ? std::vector<std::string>() : tests.back().details)
      out += wrap("  - ", detail);
  }
  return out + "\nNext step\n" + wrap("  ", report.next_step);
}

std::string DoctorReport::json() const {
  Json out = to_json(report);
  for (const Check& check : checks)
    out["checks"].push_back(
        {{"name", check.name}, {"state", name_of(check.state)}, {"text", check.text}, {"fix", check.fix}});
  for (const SelfTest& test : tests) {
    out["self_test"].push_back({{"name", test.name},
                                {"agrees", test.agrees()},
                                {"predicted", test.predicted},
                                {"predicted_verdict", name_of(test.predicted_verdict)},
                                {"observed", test.observed},
                                {"verdict", name_of(test.verdict)},
                                {"details", test.details}});
  }
  return json_text(out);
}

}  // namespace xdna
