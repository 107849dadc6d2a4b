#include "record/analysis.h"

#include "base/file.h"
#include "record/identity.h"

namespace xdna {

Result<Helper> start_analysis(const Analyser& analyser, const Timeline& timeline, Moment moment) {
  return fork_helper([&]() -> std::string {
    if (!drop_privileges()) return {};
    const Analysis analysis = analyser(timeline, moment);
    return fmt::format("{}{}{}\n{}\n{}\n{}", static_cast<char>(analysis.state), analysis.exit_status, analysis.verdict,
                       analysis.program, analysis.key, analysis.text);
  });
}

Result<Analysis> finish_analysis(const Helper& helper) {
  const Bytes answer = TRY(read_up_to(helper.answer.get(), 64 * kMiB));
  ByteView rest = slice(answer, 2);
  Analysis analysis{static_cast<Analysis::State>(u8(answer, 0)), static_cast<char>(u8(answer, 1)), {}, {}, {}, {}};
  for (std::string* line : {&analysis.verdict, &analysis.program, &analysis.key}) {
    const size_t end = rest.find('\n');
    if (end == ByteView::npos) return fail("the analysis failed; run `xdna-trace diagnose` on the capture");
    *line = rest.substr(0, end);
    rest.remove_prefix(end + 1);
  }
  analysis.text = rest;
  return analysis;
}

}  // namespace xdna
