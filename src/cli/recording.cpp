#include "cli/recording.h"

#include <fmt/chrono.h>

#include "analysis/diagnose.h"
#include "base/terminal.h"
#include "daemon/service.h"
#include "report/json_report.h"
#include "report/text_report.h"

namespace xdna {
namespace {

Analysis::State state_of(const Diagnosis& diagnosis) {
  using enum Analysis::State;
  if (!is_incident(diagnosis)) return Healthy;
  if (!diagnosis.hang_observed) return Failed;
  return diagnosis.verdict == Verdict::Undetermined ? Undetermined : Decided;
}

std::string key_of(const Report& report) {
  return fmt::format("{} {} {} {} {} {} {};", name_of(report.verdict), name_of(report.confidence), report.hang_observed,
                     report.submission.value_or(0), report.candidates.size(), report.dimensions.size(),
                     report.waiting_cores.size());
}

std::string culprit_of(const Report& report) {
  const BlamedProcess process = report.process.value_or(BlamedProcess{});
  return fmt::format("{} {} {}\n", name_of(report.verdict), process.uid, process.name);
}

Analysis analyse(const Timeline& timeline, const Diagnosis& diagnosis, Moment moment, bool json, bool colour) {
  const Report report = to_report(diagnosis);
  Analysis analysis;
  if (diagnosis.process) {
    analysis.pid = diagnosis.process->pid;
    analysis.unit = unit_of(analysis.pid);
  }
  analysis.state = state_of(diagnosis);
  analysis.exit_status = static_cast<char>(exit_code(report.verdict));
  analysis.verdict = name_of(report.verdict);
  analysis.program = report.process ? report.process->name : "no process";
  analysis.key = key_of(report);
  analysis.culprits = culprit_of(report);
  for (const Report& other : report.other_incidents) {
    analysis.other_verdicts.push_back(name_of(other.verdict));
    analysis.key += key_of(other);
    analysis.culprits += culprit_of(other);
  }
  // A verdict can change several times as evidence comes in, so the one full report waits for the program's end.
  // A recording of every process has no such end to wait for.
  const Scope scope = timeline.recording.scope;
  const bool full_report_follows = moment == Moment::Live && (scope == Scope::Command || scope == Scope::Process);
  if (json) {
    analysis.text = json_text(report, true);
  } else if (full_report_follows) {
    analysis.text =
        to_short_text(report, colour) + "\nThe full report follows when the recording ends, as at Ctrl-C.\n";
    analysis.key += " short";
  } else {
    analysis.text = to_text(report, colour);
  }
  return analysis;
}

}  // namespace

void RecordingArguments::declare(Arguments& arguments) {
  arguments.seconds("--stall", stall_seconds_, "How long a job or wait may take before it counts as stalled");
  arguments.choice("--streams", streams_, {kStreamModes.begin(), kStreamModes.end()},
                   "Which instruction streams to copy at submission");
  arguments.flag("--kprobes", kprobes_, "Hook the ioctl with kprobes even where trampolines work");
  arguments.flag("--verbose", verbose_, "Show libbpf's messages");
}

void RecordingArguments::apply(RecordOptions& options, bool json, bool is_watching) const {
  options.stall_ns = static_cast<uint64_t>(stall_seconds_ * kSecond);
  options.source.streams = stream_mode(streams_);
  options.source.force_kprobes = kprobes_;
  options.source.verbose = verbose_;
  const bool colour = wants_colour(STDERR_FILENO);
  options.analyser = [=](const Timeline& timeline, Moment moment, const Publish& publish) {
    const bool live = moment == Moment::Live;
    if (live && is_watching) {
      const Diagnosis quick = diagnose(timeline, {.live = true, .cores = Cores::Opaque});
      Analysis first = analyse(timeline, quick, moment, json, colour);
      if (!json && first.state == Analysis::State::Undetermined)
        first.text += "If executing the cores' code explains it, a better verdict follows shortly.\n";
      publish(first);
    }
    publish(analyse(timeline, diagnose(timeline, {.live = live}), moment, json, colour));
  };
}

std::string dated_capture_name() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  return fmt::format("xdna-{:%Y%m%d-%H%M%S}.xtrace", local);
}

}  // namespace xdna
