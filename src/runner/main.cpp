// The part of xdna-trace that needs XRT. `xdna-trace workload` checks the arguments and starts it.
#include <cstdlib>

#include "base/file.h"
#include "base/text.h"
#include "runner/attention_run.h"

namespace xdna {
namespace {

std::string describe(const AttentionShape& shape, const RunOutcome& outcome, bool json) {
  const char* name = std::array{"passed", "hung", "failed", "wrong-output"}[static_cast<size_t>(outcome.kind)];
  if (json)
    return fmt::format("{{\"outcome\":\"{}\",\"runs\":{},\"detail\":\"{}\"}}\n", name, outcome.runs, outcome.detail);
  const bool passed = outcome.kind == RunOutcome::Kind::Passed;
  return fmt::format("attention {}q/{}kv, head size {}, {}: {} {}: {}\n", shape.heads, shape.kv_heads, shape.head_dim,
                     count_text(shape.tokens, "token"), name,
                     passed ? count_text(outcome.runs, "run") : fmt::format("at run {}", outcome.runs), outcome.detail);
}

Result<> run(const std::vector<std::string>& arguments) {
  if (arguments.size() != 11 || arguments[0] != "attention")
    return fail("use `xdna-trace workload`, which starts this program");
  const auto number = [&](size_t index) { return low_word(parse_number(arguments[index]).value_or(0)); };
  const AttentionPlan plan{{number(1), number(2), number(3), number(4)},
                           {number(5), number(6), number(7), 1},
                           number(8),
                           std::chrono::milliseconds(number(9))};
  TRY(validate(plan.shape));
  TRY(validate(plan.built));
  return run_attention(plan, [&](const RunOutcome& outcome) {
    std::ignore = write_all(STDOUT_FILENO, describe(plan.shape, outcome, number(10) != 0));
    if (outcome.kind != RunOutcome::Kind::Passed) std::_Exit(3);
  });
}

}  // namespace
}  // namespace xdna

int main(int argc, char** argv) {
  const xdna::Result<> result = xdna::run({argv + 1, argv + argc});
  if (!result) fmt::print(stderr, "xdna-trace: {}\n", result.error().message);
  return result ? 0 : 1;
}
