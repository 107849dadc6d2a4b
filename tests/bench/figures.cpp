#include "bench/figures.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "report/json_report.h"
#include "report/table.h"

namespace xdna::bench {

double Samples::median() const {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  return sorted.at(sorted.size() / 2);
}

Samples Samples::scaled(double factor, double base) const {
  Samples out = *this;
  for (double& value : out.values) value = (value - base) * factor;
  return out;
}

void report(const std::string& work, const std::string& what, const Samples& samples, const std::string& unit,
            const std::string& target, bool met) {
  Json line{{"work", work},
            {"what", what},
            {"median", samples.median()},
            {"least", std::ranges::min(samples.values)},
            {"most", std::ranges::max(samples.values)},
            {"samples", samples.values.size()},
            {"unit", unit}};
  if (!target.empty()) line.update({{"target", target}, {"met", met}});
  std::ignore = write_all(STDOUT_FILENO, json_text(line, true));
}

Result<> print_figures(const std::string& path, bool json) {
  const Bytes lines = TRY(read_file(path, kMiB));
  Json all = Json::array();
  Table table{{"Work", "What", "Median (range)", "Target"}};
  const auto number = [](double value) {
    return fmt::format("{:.{}f}", value, std::abs(value) >= 100 ? 0 : (std::abs(value) >= 10 ? 1 : 2));
  };
  std::string last_work;
  for (const std::string_view line : split(lines, "\n")) {
    const Json& row = all.emplace_back(Json::parse(line));
    const std::string work = row["work"];
    table.push_back(
        {work != std::exchange(last_work, work) ? work : "", row["what"],
         fmt::format("{} {}{}", number(row["median"]), row["unit"].get<std::string>(),
                     row["samples"] == 1 ? "" : fmt::format(" ({} to {})", number(row["least"]), number(row["most"]))),
         row.contains("target")
             ? fmt::format("{}: {}", row["target"].get<std::string>(), row["met"] == true ? "met" : "**missed**")
             : ""});
  }
  return write_all(STDOUT_FILENO, json ? json_text(Json{{"virtual_npu", true}, {"figures", all}}) : markdown(table));
}

std::optional<FlmFiles> find_flm_files() {
  const char* corpus = getenv("XDNA_TRACE_CORPUS");
  FlmFiles files{
      .xclbins = fmt::format("{}/FastFlowLM/src/xclbins/Llama-3.1-8B-NPU2/", corpus != nullptr ? corpus : ""),
      .streams = std::filesystem::weakly_canonical(SOURCE_DIR "/../shared/flm-runs/txn").string() + "/"};
  if (std::filesystem::exists(files.xclbins) && std::filesystem::exists(files.streams)) return files;
  fmt::print(stderr, "Skipped: FLM's streams and xclbins are absent: see docs/testing.md\n");
  return std::nullopt;
}

Result<Usage> measure(const std::string& command) {
  Pipe pipe = TRY(make_pipe());
  const pid_t pid = TRY(spawn({"/bin/sh", "-c", command}, [&] {
    dup2(pipe.write.get(), STDOUT_FILENO);
    dup2(pipe.write.get(), STDERR_FILENO);
  }));
  pipe.write.reset();
  Usage usage{TRY(read_up_to(pipe.read.get(), 64 * kMiB))};
  rusage used{};
  wait4(pid, &usage.status, 0, &used);
  usage.status = exit_status(usage.status);
  usage.cpu_seconds = static_cast<double>(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
                      static_cast<double>(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
  usage.peak_mib = static_cast<double>(used.ru_maxrss) / kKiB;
  return usage;
}

}  // namespace xdna::bench
