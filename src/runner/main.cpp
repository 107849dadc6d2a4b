// The part of xdna-trace that needs XRT. `xdna-trace workload` checks the arguments and starts it.
#include "base/text.h"
#include "runner/attention_run.h"

namespace xdna {
namespace {

Result<int> run(const std::vector<std::string>& arguments) {
  if (arguments.size() != 11 || arguments[0] != "attention")
    return fail("use `xdna-trace workload`, which starts this program");
  const auto number = [&](size_t index) { return low_word(parse_number(arguments[index]).value_or(0)); };
  const AttentionPlan plan{{number(1), number(2), number(3), number(4)},
                           {number(5), number(6), number(7), 1},
                           number(8),
                           std::chrono::milliseconds(number(9))};
  TRY(validate(plan.shape));
  TRY(validate(plan.built));
  const RunOutcome outcome = TRY(run_attention(plan));

  const char* name = std::array{"passed", "hung", "failed", "wrong-output"}[static_cast<size_t>(outcome.kind)];
  const bool passed = outcome.kind == RunOutcome::Kind::Passed;
  if (number(10) != 0) {
    fmt::print("{{\"outcome\":\"{}\",\"runs\":{},\"detail\":\"{}\"}}\n", name, outcome.runs, outcome.detail);
  } else {
    fmt::print("attention {}q/{}kv, head size {}, {}: {}; {}, {}\n", plan.shape.heads, plan.shape.kv_heads,
               plan.shape.head_dim, count_text(plan.shape.tokens, "token"), name,
               passed ? "in " + count_text(outcome.runs, "run") : fmt::format("at run {}", outcome.runs),
               outcome.detail);
  }
  return passed ? 0 : 3;
}

}  // namespace
}  // namespace xdna

int main(int argc, char** argv) {
  const xdna::Result<int> status = xdna::run({argv + 1, argv + argc});
  if (!status) fmt::print(stderr, "xdna-trace: {}\n", status.error().message);
  return status.value_or(1);
}
