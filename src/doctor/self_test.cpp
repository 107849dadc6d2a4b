#include "doctor/self_test.h"

#include "analysis/diagnose.h"
#include "base/temp_folder.h"
#include "kernels/workloads.h"
#include "plan/on_device.h"
#include "plan/on_model.h"
#include "replay/attempt.h"
#include "timeline/load.h"

namespace xdna {
namespace {

Result<> observe(const pb::Plan& plan, DeviceAttempts& device, SelfTest& test) {
  test.predicted = name_of(TRY(run_on_model(plan)).kind());
  test.predicted_verdict = attempt_on_model(plan).diagnosis.verdict;
  const TempFolder folder = TRY(TempFolder::make());
  const pb::PlanResult result = TRY(run_on_device(plan, folder.path("run.xtrace")));
  device.note(result);
  const Report report = to_report(diagnose(TRY(load_timeline(folder.path("run.xtrace")))));
  test.observed = name_of(result.kind());
  test.verdict = report.verdict;
  test.details = report.evidence;
  test.details.insert(test.details.begin(), report.summary);
  return device.check_device();
}

}  // namespace

std::vector<SelfTest> run_self_tests(bool hangs, const std::function<void(const std::string&)>& starting) {
  const AttentionShape one{1, 1, 64, 1};
  const AttentionShape grouped{32, 8, 128, 1};
  const ModelShape model;
  std::vector<std::pair<const char*, pb::Plan>> plans{
      {"attention, one head", attention_plan(one, one, Flow::InstructionBuffer)},
      {"attention 32q/8kv, from an ELF", attention_plan(grouped, grouped, Flow::Elf)},
      {"decode, as a runlist", decode_plan(model, model, Flow::Elf)}};
  if (hangs)
    plans.emplace_back("attention 32q/16kv on a design for 8kv", attention_plan({32, 16, 128, 1}, grouped, Flow::Elf));

  DeviceAttempts device;
  std::vector<SelfTest> tests;
  for (auto& [name, plan] : plans) {
    starting(name);
    plan.set_repeat(1);
    plan.set_timeout_ms(10'000);
    SelfTest& test = tests.emplace_back(SelfTest{name, "", "", Verdict::Undetermined, Verdict::Undetermined, {}});
    if (const Result<> done = observe(plan, device, test); !done) {
      test.observed = test.observed.empty() ? "not run" : test.observed + ", and did not recover";
      test.details.push_back(done.error().message);
    }
    if (!test.agrees()) break;
  }
  return tests;
}

}  // namespace xdna
