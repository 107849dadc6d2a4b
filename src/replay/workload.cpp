#include "replay/workload.h"

#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/text.h"
#include "formats/xclbin.h"
#include "plan/on_device.h"
#include "plan/on_model.h"
#include "replay/attempt.h"
#include "report/json_report.h"
#include "report/table.h"

namespace xdna {
namespace {

pb::Plan kernel_plan(const WorkloadCase& workload, Flow flow) {
  if (workload.kernel == "decode") return decode_plan(workload.shape, workload.built, flow);
  if (workload.kernel == "counting") return counting_plan(workload.shape, workload.built, flow, workload.isa);
  return attention_plan(workload.shape, workload.built, flow);
}

pb::Plan plan_of(const WorkloadCase& workload, const WorkloadOptions& options) {
  pb::Plan plan = kernel_plan(workload, options.flow);
  plan.set_repeat(options.repeat);
  plan.set_timeout_ms(options.timeout_ms);
  return plan;
}

Result<pb::PlanResult> run(const pb::Plan& plan, const WorkloadOptions& options) {
  return options.offline ? run_on_model(plan) : run_on_device(plan);
}

/// How far it got: "3 runs", or "at the lm_head of token 1".
std::string progress_text(const WorkloadCase& workload, const pb::PlanResult& result) {
  const uint64_t steps = result.steps_begun();
  if (result.kind() == pb::PlanResult::PASSED)
    return workload.decodes() ? count_text(steps / 2, "token") : count_text(steps, "run");
  return workload.decodes()
             ? fmt::format("at the {} of token {}", steps % 2 == 0 ? "lm_head" : "layers", (steps + 1) / 2)
             : fmt::format("at run {}", steps);
}

Json result_json(const WorkloadCase& workload, const pb::PlanResult& result, const WorkloadOptions& options) {
  return {{"outcome", name_of(result.kind())},
          {"runs", result.steps_begun()},
          {"detail", progress_text(workload, result)},
          {"offline", options.offline}};
}

}  // namespace

Result<WorkloadResult> run_workload(const WorkloadCase& workload, const WorkloadOptions& options) {
  const pb::PlanResult result = TRY(run(plan_of(workload, options), options));
  const bool passed = result.kind() == pb::PlanResult::PASSED;
  if (options.json) return WorkloadResult{passed, json_text(result_json(workload, result, options))};
  const ModelShape& shape = workload.shape;
  const std::string sizes = workload.decodes()
                                ? fmt::format("hidden {}, intermediate {}, vocabulary {}, {}", shape.hidden,
                                              shape.intermediate, shape.vocab, count_text(shape.layers, "layer"))
                                : count_text(shape.tokens, "token");
  std::string detail = passed ? "every output byte matches the CPU's" : result.detail();
  return WorkloadResult{
      passed, fmt::format("{} {}q/{}kv, head size {}, {}{}: {} {}{}\n", workload.kernel, shape.heads, shape.kv_heads,
                          shape.head_dim, sizes, options.offline ? ", on the array model" : "", name_of(result.kind()),
                          progress_text(workload, result), detail.empty() ? "" : "; " + detail)};
}

Result<WorkloadResult> sweep_workload(const std::vector<WorkloadCase>& cases, const WorkloadOptions& options) {
  DeviceAttempts device;
  WorkloadResult all;
  Table table{{"shape", "check says", options.offline ? "on the array model" : "on the NPU"}};
  Json rows = Json::array();
  for (const WorkloadCase& workload : cases) {
    const pb::Plan plan = plan_of(workload, options);
    const auto result = device.check_device().and_then([&] { return run(plan, options); });
    if (!result)
      return fail("at {}: {}{}", workload.label, result.error().message,
                  table.size() > 1 ? ". So far:\n" + aligned(table) : "");
    if (!options.offline) device.note(*result);
    all.passed &= result->kind() == pb::PlanResult::PASSED;
    pb::Plan once = plan;
    once.set_repeat(1);
    const std::string predicted = name_of(attempt_on_model(once).diagnosis.verdict);
    table.push_back({workload.label, predicted, name_of(result->kind()) + " " + progress_text(workload, *result)});
    rows.push_back({{"shape", workload.label}, {"check", predicted}});
    rows.back().update(result_json(workload, *result, options));
  }
  all.text = options.json ? json_text(Json{{"sweep", rows}}) : aligned(table);
  return all;
}

Result<std::string> emit_workload(const WorkloadCase& workload, const std::string& folder, bool json) {
  const pb::Plan plan = plan_of(workload, {});
  std::error_code reported_by_write;
  std::filesystem::create_directories(folder, reported_by_write);
  const std::string xclbin = workload.kernel + ".xclbin";
  TRY(write_file(folder + "/" + xclbin, write_xclbin(plan.contexts(0).pdi(), plan.contexts(0).columns())));

  Json streams = Json::array();
  Table table{{"file", "buffers"}, {xclbin}};
  for (int i = 0; i < plan.steps_size(); ++i) {
    const pb::Plan::Run& first = plan.steps(i).runs(0);
    if (i % 2 == 1 && i > 1) continue;  // every token has the same lm_head
    const std::string name =
        !workload.decodes() ? "attention.txn" : (i == 1 ? "lm_head.txn" : fmt::format("layer-{}.txn", i / 2 + 1));
    TRY(write_file(fmt::format("{}/{}", folder, name), at(plan.streams(), first.stream())));
    std::vector<uint64_t> sizes;
    for (const uint32_t buffer : first.buffers()) sizes.push_back(at(plan.buffers(), buffer).bytes());
    streams.push_back({{"file", name}, {"buffers", sizes}});
    table.push_back({name, fmt::format("{}", fmt::join(sizes, ","))});
  }
  return json ? json_text(Json{{"xclbin", xclbin}, {"streams", streams}})
              : fmt::format("Wrote to {}:\n{}", printable(folder), aligned(table));
}

}  // namespace xdna
