#include <nlohmann/json.hpp>

#include "analysis/design_checker.h"
#include "analysis/runs.h"
#include "base/text.h"
#include "report/inspect.h"
#include "report/stats_report.h"
#include "report/table.h"
#include "timeline/designs.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

bool passes(const Timeline& timeline, const Context& context, const JobFilter& filter) {
  return (filter.pid == 0 || timeline[context.client].pid == filter.pid) &&
         (filter.context == 0 || context.handle == filter.context);
}

std::vector<JobId> chosen_jobs(const Timeline& timeline, const JobFilter& filter) {
  std::vector<JobId> jobs;
  for (size_t i = 0; i < timeline.jobs.size(); ++i) {
    const Job& job = timeline.jobs[i];
    const bool succeeded = job.state == ErtState::Completed || (job.answered && job.state == ErtState::Unknown);
    if (passes(timeline, timeline[job.context], filter) && (filter.submission == 0 || filter.submission == i + 1) &&
        !(filter.unfinished && succeeded)) {
      jobs.push_back(static_cast<JobId>(i));
    }
  }
  return jobs;
}

std::string design_name(const Timeline& timeline, const Context& context) {
  const Bytes image = context.pdis.empty() ? "" : timeline.blob(context.pdis.front()).value_or("");
  const auto design = parse_pdi(image);
  if (!design) return "not recorded";
  const flm::Phase layout = DesignChecker(*design).layout();
  return fmt::format(
      "{:016x}{}", design_hash(timeline, context.pdis.front(), *design)[0],
      layout == flm::Phase::Attention ? " FLM attention" : (layout == flm::Phase::Layer ? " FLM layer" : ""));
}

uint32_t streams_kept(const Timeline& timeline, JobId job) {
  uint32_t kept = 0;
  for (uint32_t i = 0; i < timeline[job].command_count; ++i)
    kept += stream_of(timeline, {job, i}).blob != BlobId{} ? 1 : 0;
  return kept;
}

/// Calls visit(index, stream) for each of a job's commands; the stream is a failure where it was not kept.
template <typename Visit>
void for_each_stream(const Timeline& timeline, JobId job, Visit visit) {
  for (uint32_t i = 0; i < timeline[job].command_count; ++i) {
    const auto bytes = timeline.blob(stream_of(timeline, {job, i}).blob);
    visit(i, bytes.and_then([](const Bytes& data) { return parse_txn(data); }));
  }
}

}  // namespace

std::string capture_text(const Timeline& timeline, const JobFilter& filter) {
  const Recording& recording = timeline.recording;
  std::string out = fmt::format("Capture of {}: {}, {}, {} lost\n", recording.program,
                                duration_text(elapsed(recording.start_ns, recording.end_ns)),
                                count_text(recording.events, "event"), timeline.lost_events());
  if (recording.derived) {
    out += "Derived from another capture: no device ran it.\n";
  } else {
    out += fmt::format("Kernel {}, {}, firmware {}{}\n", recording.kernel, recording.device, recording.firmware,
                       recording.virtual_npu ? " (the lab's virtual NPU, not hardware)" : "");
  }
  if (!recording.damage.empty()) out += capitalised(recording.damage) + "\n";
  constexpr size_t kLongCaptureJobs = 100;
  if (timeline.jobs.size() > kLongCaptureJobs && !recording.derived && filter.submission == 0) {
    KernelIndex index(timeline);
    out += "\nAll of its jobs, by kernel\n" + kernels_table(stats_of(timeline, index), nullptr);
  }
  Table contexts{{"pid", "program", "context", "jobs", "design"}};
  for (const Context& context : timeline.contexts) {
    if (!passes(timeline, context, filter)) continue;
    const Client& client = timeline[context.client];
    contexts.push_back({std::to_string(client.pid), client.name, std::to_string(context.handle),
                        std::to_string(context.jobs.size()), design_name(timeline, context)});
  }
  Table jobs{{"submission", "pid", "context", "seq", "at", "ran", "streams kept", "state"}};
  std::string streams;
  for (const JobId id : chosen_jobs(timeline, filter)) {
    const Job& job = timeline[id];
    const Place place = place_of(timeline, id);
    jobs.push_back(
        {std::to_string(place.submission), std::to_string(place.pid), std::to_string(place.context),
         job.seq ? std::to_string(*job.seq) : "-",
         fmt::format("{:.3f} s", static_cast<double>(elapsed(recording.start_ns, job.submitted_ns)) / kSecond),
         job.seq ? duration_text(running_ns(timeline, job)) : "-",
         fmt::format("{} of {}", streams_kept(timeline, id), job.command_count), state_of(job)});
    if (filter.submission == 0) continue;
    for_each_stream(timeline, id, [&](uint32_t index, const Result<Txn>& stream) {
      streams += fmt::format("\nSub-command {}, {}\n{}", index, name_of(command_of(timeline, {id, index}).opcode),
                             stream ? stream_text(*stream) : "No stream: " + stream.error().message + "\n");
    });
  }
  return fmt::format("{}\nContexts\n{}\nJobs\n{}{}", out, aligned(contexts), aligned(jobs), streams);
}

Json capture_json(const Timeline& timeline, const JobFilter& filter) {
  const Recording& recording = timeline.recording;
  Json out{{"kind", "capture"},
           {"program", recording.program},
           {"kernel", recording.kernel},
           {"virtual_npu", recording.virtual_npu},
           {"probes", recording.probes},
           {"events", recording.events},
           {"lost_events", timeline.lost_events()},
           {"damage", recording.damage},
           {"contexts", Json::array()},
           {"jobs", Json::array()}};
  for (const Context& context : timeline.contexts) {
    if (!passes(timeline, context, filter)) continue;
    const Client& client = timeline[context.client];
    out["contexts"].push_back({{"pid", client.pid},
                               {"program", client.name},
                               {"context", context.handle},
                               {"jobs", context.jobs.size()},
                               {"design", design_name(timeline, context)}});
  }
  for (const JobId id : chosen_jobs(timeline, filter)) {
    const Job& job = timeline[id];
    Json entry = place_json(place_of(timeline, id));
    entry.update({{"submitted_ns", elapsed(recording.start_ns, job.submitted_ns)},
                  {"running_ns", job.seq ? running_ns(timeline, job) : 0},
                  {"commands", job.command_count},
                  {"streams_kept", streams_kept(timeline, id)},
                  {"state", state_of(job)}});
    if (filter.submission != 0) {
      for_each_stream(timeline, id, [&](uint32_t, const Result<Txn>& stream) {
        entry["streams"].push_back(stream ? stream_json(*stream) : Json());
      });
    }
    out["jobs"].push_back(std::move(entry));
  }
  return out;
}

}  // namespace xdna
