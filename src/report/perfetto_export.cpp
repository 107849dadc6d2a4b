#include "report/perfetto_export.h"

#include "base/text.h"
#include "formats/ioctl.h"
#include "formats/mailbox.h"
#include "report/stats_report.h"
#include "report/trace_writer.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

/// Slices on one track must nest, so those that overlap go on tracks of the same name, which the UI merges.
class Lanes {
 public:
  Lanes(TraceWriter& trace, TrackId parent, std::string name)
      : trace_(trace), parent_(parent), name_(std::move(name)) {}

  void slice(uint64_t begin_ns, uint64_t end_ns, const std::string& name, const TraceWriter::Details& details) {
    constexpr size_t kMaxLanes = 64;
    auto lane = std::ranges::find_if(lanes_, [&](const auto& entry) { return entry.second <= begin_ns; });
    if (lane == lanes_.end() && lanes_.size() == kMaxLanes)
      return trace_.instant(lanes_.front().first, begin_ns, name, details);
    if (lane == lanes_.end()) lane = lanes_.insert(lane, {trace_.track(parent_, name_), 0});
    lane->second = end_ns;
    trace_.slice(lane->first, begin_ns, end_ns, name, details);
  }

 private:
  TraceWriter& trace_;
  TrackId parent_;
  std::string name_;
  std::vector<std::pair<TrackId, uint64_t>> lanes_;  // and when each is free
};

class Exporter {
 public:
  Exporter(const Timeline& timeline, const Report& report, int fd)
      : timeline_(timeline),
        report_(report),
        trace_(fd, timeline.recording.start_ns, timeline.recording.start_realtime_ns) {}

  Result<> run() {
    add_calls();
    for (const Context& context : timeline_.contexts) add_context(context);
    // A process of our own invention keeps these tracks together; no real pid is this high.
    const TrackId driver =
        trace_.process(1U << 22, timeline_.recording.virtual_npu ? "amdxdna (virtual NPU)" : "amdxdna");
    add_device(driver);
    add_driver(driver);
    return trace_.finish();
  }

 private:
  [[nodiscard]] uint64_t or_end(uint64_t time_ns) const { return time_ns != 0 ? time_ns : timeline_.recording.end_ns; }

  TrackId process_track(uint32_t pid, const Client& client) {
    const auto [entry, added] = processes_.try_emplace(pid);
    if (added) entry->second = trace_.process(pid, client.is_recorder ? "xdna-trace query" : client.name);
    return entry->second;
  }

  void add_calls() {
    std::map<std::pair<uint32_t, uint32_t>, TrackId> threads;
    for (const Call& call : timeline_.calls) {
      const auto [entry, added] = threads.try_emplace({call.pid, call.tid});
      if (added) {
        process_track(call.pid, timeline_[call.client]);
        entry->second = trace_.thread(call.pid, call.tid, timeline_[call.client].name);
      }
      TraceWriter::Details details;
      if (call.result != 0 || call.end_ns == 0)
        details.annotations.emplace_back("result", call.end_ns == 0 ? "did not return" : errno_text(-call.result));
      if (const Wait* wait = timeline_.wait_of(call); wait != nullptr && wait->point_count > 0) {
        add_wait(entry->second, call, *wait, details);
        continue;
      }
      if (const auto job = call.subject.job()) details.flow = number_of(*job);
      trace_.slice(entry->second, call.begin_ns, or_end(call.end_ns), ioctl_name(call.number), details);
    }
  }

  void add_wait(TrackId thread, const Call& call, const Wait& wait, TraceWriter::Details& details) {
    const WaitPoint& point = timeline_.wait_points[wait.first_point];
    details.annotations.emplace_back("syncobj", point.syncobj);
    details.annotations.emplace_back("point", static_cast<int64_t>(point.point));
    details.annotations.emplace_back("deadline", wait.timeout_ns ? duration_text(*wait.timeout_ns) : "none");
    const std::string name =
        point.job ? fmt::format("wait for #{}", number_of(*point.job)) : fmt::format("wait for point {}", point.point);
    trace_.slice(thread, call.begin_ns, or_end(call.end_ns), name, details);
    if (point.job && call.end_ns != 0 && call.result == 0)
      trace_.instant(thread, call.end_ns, "wake-up", {{}, number_of(*point.job), true});
  }

  void add_context(const Context& context) {
    if (context.jobs.empty()) return;
    const Client& client = timeline_[context.client];
    const TrackId process = process_track(client.pid, client);
    const std::string name =
        fmt::format("context {} ({})", context.handle, name_of(kernels_.design_of_context(context)));
    Lanes queued(trace_, process, name + " queued");
    Lanes running(trace_, process, name + " running");
    const TrackId fences = trace_.track(process, name + " fences");
    const TrackId depth = trace_.counter(process, name + " queue depth");
    std::deque<uint64_t> ends_ns;  // of the jobs in the queue, in order
    const auto drain_until = [&](uint64_t time_ns) {
      for (; !ends_ns.empty() && ends_ns.front() <= time_ns; ends_ns.pop_front())
        trace_.count(depth, ends_ns.front(), std::ssize(ends_ns) - 1);
    };
    for (const JobId id : context.jobs) {
      const Job& job = timeline_[id];
      const uint32_t number = number_of(id);
      const std::string label = name_of(kernels_.kernel_of(id));
      const bool ran = job.sent_ns != 0 && !only_queued(timeline_, job);
      const uint64_t end_ns = job.end_implied ? timeline_.started_ns(job) : or_end(job.ended_ns);
      queued.slice(job.submitted_ns, ran ? timeline_.started_ns(job) : end_ns, label,
                   {{{"submission", number}}, number});
      if (ran)
        running.slice(timeline_.started_ns(job), end_ns, label + verdict_label(number), job_details(job, number));
      if (job.ended_ns != 0)
        trace_.instant(fences, job.ended_ns, fmt::format("#{} {}", number, name_of(job.state)), {{}, number});
      drain_until(job.submitted_ns);
      const uint64_t leaves_ns =
          job.ended_ns != 0 || job.end_implied ? std::max(end_ns, job.submitted_ns + 1) : UINT64_MAX;
      ends_ns.insert(std::ranges::upper_bound(ends_ns, leaves_ns), leaves_ns);
      trace_.count(depth, job.submitted_ns, std::ssize(ends_ns));
    }
    drain_until(UINT64_MAX - 1);
  }

  [[nodiscard]] std::string verdict_label(uint32_t number) const {
    return report_.submission == number ? fmt::format(" {}: {}", name_of(report_.verdict), report_.summary) : "";
  }

  [[nodiscard]] TraceWriter::Details job_details(const Job& job, uint32_t number) const {
    TraceWriter::Details details{{{"submission", number},
                                  {"seq", static_cast<int64_t>(job.seq.value_or(0))},
                                  {"commands", job.command_count},
                                  {"state", name_of(job.state)}},
                                 number};
    if (report_.submission == number) {
      details.annotations.emplace_back("verdict", name_of(report_.verdict));
      details.annotations.emplace_back("next_step", report_.next_step);
    }
    return details;
  }

  /// Every job that ran, FastFlowLM's tokens, and the traffic of the jobs whose streams are known.
  void add_device(TrackId driver) {
    Lanes jobs(trace_, driver, "NPU");
    const TrackId rate = trace_.counter(driver, "bytes a second");
    uint64_t counted_ns = 0;
    for (size_t i = 0; i < timeline_.jobs.size(); ++i) {
      const auto id = static_cast<JobId>(i);
      const std::optional<TimeSpan> span = running_span(timeline_, timeline_[id]);
      if (!span) continue;
      jobs.slice(span->begin_ns, span->end_ns, name_of(kernels_.kernel_of(id)), {{{"submission", number_of(id)}}});
      const bool counts =
          timeline_[id].state == ErtState::Completed && span->begin_ns >= counted_ns && span->length_ns() != 0;
      const std::optional<uint64_t> bytes = counts ? kernels_.bytes_moved(id) : std::nullopt;
      if (!bytes) continue;
      constexpr double kMostRate = 1e18;
      const double per_second = static_cast<double>(*bytes) * kSecond / static_cast<double>(span->length_ns());
      trace_.count(rate, span->begin_ns, static_cast<int64_t>(std::min(per_second, kMostRate)));
      trace_.count(rate, counted_ns = span->end_ns, 0);
    }
    Lanes tokens(trace_, driver, "tokens");
    for (const Token& token : stats_of(timeline_, kernels_).tokens)
      tokens.slice(token.span.begin_ns, token.span.end_ns, token.is_first ? "first token" : "token", {});
  }

  void add_driver(TrackId driver) {
    const uint64_t onset_ns = report_.onset_ns != 0 ? report_.onset_ns : timeline_.recording.start_ns;
    trace_.slice(trace_.track(driver, "verdict"), onset_ns, timeline_.recording.end_ns, name_of(report_.verdict),
                 {{{"summary", report_.summary}}});

    Lanes commands(trace_, driver, "mailbox: contexts");
    Lanes management(trace_, driver, "mailbox: management");
    for (const Message& message : timeline_.messages) {
      const uint64_t begin_ns =
          message.sent_ns != 0 ? std::min(message.sent_ns, or_end(message.answered_ns)) : message.answered_ns;
      const bool answered = message.answered_ns != 0;
      // A request that is never answered has no end to draw, and some are not meant to be.
      (mailbox::is_management(message.opcode) ? management : commands)
          .slice(begin_ns, answered ? message.answered_ns : begin_ns,
                 mailbox::describe(message.opcode) + (answered ? "" : ", no answer"), {{{"channel", message.channel}}});
    }
    Lanes timeouts(trace_, driver, "timeouts");
    for (const Timeout& timeout : timeline_.timeouts) {
      timeouts.slice(timeout.begin_ns, or_end(timeout.end_ns), timeout.reset ? "timeout and reset" : "timeout check",
                     {});
    }
    Lanes power(trace_, driver, "power");
    for (const PowerChange& change : timeline_.power) {
      power.slice(change.begin_ns, or_end(change.end_ns),
                  !change.resume ? "suspend" : (change.result == 0 ? "resume" : "failed resume"), {});
    }
    Lanes faults(trace_, driver, "IOMMU faults");
    for (const Fault& fault : timeline_.faults)
      faults.slice(fault.time_ns, fault.time_ns, fmt::format("{:#x}", fault.address), {});
    Lanes interrupts(trace_, driver, "interrupts");
    for (const Interrupt& interrupt : timeline_.interrupts)
      interrupts.slice(interrupt.time_ns, interrupt.time_ns, fmt::format("irq {}", interrupt.irq), {});
    Lanes log(trace_, driver, "kernel log");
    for (const LogLine& line : timeline_.log) log.slice(line.time_ns, line.time_ns, line.text, {});
    Lanes gaps(trace_, driver, "lost events");
    for (const Gap& gap : timeline_.gaps) gaps.slice(gap.from_ns, gap.to_ns, count_text(gap.events, "event"), {});
  }

  const Timeline& timeline_;
  const Report& report_;
  TraceWriter trace_;
  KernelIndex kernels_{timeline_};
  std::map<uint32_t, TrackId> processes_;
};

}  // namespace

Result<> export_perfetto(const Timeline& timeline, const Report& report, int fd) {
  return Exporter(timeline, report, fd).run();
}

}  // namespace xdna
