#include "timeline/driver_events.h"

#include "base/text.h"
#include "formats/mailbox.h"

namespace xdna {
namespace {

constexpr size_t kMaxUnclaimed = 4096;

/// The number after `label` in a line of the driver's health dump.
std::optional<uint32_t> field(std::string_view line, std::string_view label) {
  const size_t at = line.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view text = line.substr(at + label.size());
  const auto value = text.starts_with("0x") ? parse_number(text.substr(2), 16) : parse_number(text);
  return value ? std::optional(low_word(*value)) : std::nullopt;
}

}  // namespace

std::optional<JobId> DriverEvents::find(JobKey key) const {
  const auto context = contexts_.find(key.first);
  return context != contexts_.end() ? timeline_.find_job(context->second, key.second) : std::nullopt;
}

Progress& DriverEvents::progress(JobKey key) {
  if (const auto job = find(key)) return timeline_[*job];
  if (unclaimed_.size() >= kMaxUnclaimed) {
    const uint64_t now = timeline_.recording.end_ns;
    std::erase_if(unclaimed_, [&](const auto& entry) {
      return elapsed(std::max(entry.second.sent_ns, entry.second.ended_ns), now) > 10 * kMillisecond;
    });
    if (unclaimed_.size() >= kMaxUnclaimed / 2) unclaimed_.clear();
  }
  return unclaimed_[key];
}

void DriverEvents::accept(JobId id, uint32_t queue) {
  Job& job = timeline_[id];
  std::vector<JobId>& jobs = timeline_[job.context].jobs;
  // Two threads can return from their submissions out of order.
  auto place = jobs.end();
  for (int steps = 0; place != jobs.begin() && steps < 64 && timeline_[*(place - 1)].seq > job.seq; ++steps) --place;
  size_t& first_unfinished = timeline_[job.context].first_unfinished;
  first_unfinished = std::min(first_unfinished, static_cast<size_t>(place - jobs.begin()));
  jobs.insert(place, id);
  if (queue != 0) contexts_[queue] = job.context;
  if (auto early = unclaimed_.extract({queue, job.seq.value_or(0)})) static_cast<Progress&>(job) = early.mapped();
  if (job.ended_ns != 0) advance_context(id);
}

void DriverEvents::forget_context(ContextId context) {
  std::erase_if(contexts_, [&](const auto& entry) { return entry.second == context; });
}

void DriverEvents::note_finished(JobId id) {
  timeline_[id].end_implied = timeline_[id].ended_ns == 0;
  advance_context(id);
}

/// A context's fences signal in order.
void DriverEvents::advance_context(JobId id) {
  Context& context = timeline_[timeline_[id].context];
  for (; context.first_unfinished < context.jobs.size(); ++context.first_unfinished) {
    Job& job = timeline_[context.jobs[context.first_unfinished]];
    if (job.ended_ns != 0) continue;
    if (job.seq > timeline_[id].seq) break;
    job.end_implied = true;
  }
}

void DriverEvents::end_job(uint64_t time_ns, Worker& worker, JobKey key, ErtState state) {
  Progress& job = progress(key);
  job.ended_ns = time_ns;
  job.state = state != ErtState::Unknown ? state : worker.error;
  job.timed_out |= job.state == ErtState::Timeout;
  worker.error = ErtState::Unknown;
  worker.ended = key;
  const auto id = find(key);
  if (worker.timeout && !timeline_.timeouts[*worker.timeout].reset) {
    // The handler ends the job that timed out, and then aborts those behind it.
    timeline_.timeouts[*worker.timeout].reset = job.timed_out = true;
    timeline_.timeouts[*worker.timeout].job = id;
  }
  if (!id) return;
  timeline_[*id].end_implied = false;
  advance_context(*id);
}

void DriverEvents::add(uint64_t time_ns, uint32_t tid, const pb::Marker& marker) {
  const JobKey key{marker.queue(), marker.seq()};
  Worker& worker = workers_[tid];
  switch (marker.stage()) {
    case pb::Marker::RUN: progress(key).run_ns = time_ns; break;
    case pb::Marker::SENT: {
      Progress& job = progress(key);
      job.sent_ns = time_ns;
      job.reached_mailbox = worker.sent_on.has_value();
      job.channel = std::exchange(worker.sent_on, std::nullopt).value_or(0);
      job.after_switch = std::exchange(last_queue_, key.first) != key.first;
      break;
    }
    case pb::Marker::ENDED: end_job(time_ns, worker, key, static_cast<ErtState>(marker.state() & 15)); break;
    case pb::Marker::TIMED_OUT:
      progress(key).timed_out = true;
      if (!worker.timeout) timeline_.timeouts.push_back({time_ns, time_ns, true, find(key)});
      break;
    default: break;
  }
}

void DriverEvents::add(uint64_t time_ns, uint32_t tid, const pb::Mailbox& event) {
  const uint32_t opcode = event.opcode();
  const auto channel = static_cast<uint8_t>(event.channel());
  if (mailbox::executes(opcode)) {
    Worker& worker = workers_[tid];
    if (!event.response()) {
      worker.sent_on = channel;
    } else if (const auto key = std::exchange(worker.ended, std::nullopt)) {
      Progress& job = progress(*key);
      job.answered = !job.timed_out;
      // This probe sees every state but success, so with it no news is good news.
      if (job.answered && job.state == ErtState::Unknown && timeline_.gaps.empty() &&
          timeline_.recording.has_probe("kprobe/amdxdna_cmd_set_error")) {
        job.state = ErtState::Completed;
      }
    }
  } else if (opcode == mailbox::kCreateContext || opcode == mailbox::kDestroyContext) {
    last_queue_ = 0;
  }

  // The request's tracepoint follows its doorbell, so the response can be recorded first.
  const auto [entry, added] = open_messages_.try_emplace({channel, event.id()}, timeline_.messages.size());
  const Message* open = added ? nullptr : &timeline_.messages[entry->second];
  const bool pairs =
      open != nullptr && open->opcode == opcode &&
      (event.response() ? open->answered_ns == 0 : open->sent_ns == 0 && elapsed(open->answered_ns, time_ns) < kSecond);
  if (!pairs) {
    entry->second = timeline_.messages.size();
    if (mailbox::is_management(opcode)) timeline_.management.push_back(entry->second);
    timeline_.messages.push_back({.opcode = opcode, .channel = channel});
  }
  Message& message = timeline_.messages[entry->second];
  (event.response() ? message.answered_ns : message.sent_ns) = time_ns;
  if (!event.response()) message.is_query = mailbox::is_query(opcode) && !event.from_worker();
  if (pairs) open_messages_.erase(entry);
}

void DriverEvents::add(uint64_t time_ns, uint32_t tid, const pb::Timeout& event) {
  Worker& worker = workers_[tid];
  if (!event.returned()) {
    worker.timeout = timeline_.timeouts.size();
    timeline_.timeouts.push_back({time_ns, 0, false, std::nullopt});
  } else if (const auto index = std::exchange(worker.timeout, std::nullopt)) {
    timeline_.timeouts[*index].end_ns = time_ns;
    timeline_.timeouts[*index].reset = event.reset();
    worker.ended.reset();
  }
}

void DriverEvents::add_command_error(uint32_t tid, uint32_t state) {
  workers_[tid].error = static_cast<ErtState>(state & 15);
}

void DriverEvents::add(uint64_t time_ns, const pb::Log& log) {
  const std::string_view line = log.text();
  timeline_.log.push_back({time_ns, printable(line)});
  if (line.find("Firmware timeout state capture") != std::string_view::npos) {
    timeline_.health.emplace_back().time_ns = time_ns;
    timeline_.health.back().op_index = mailbox::kNoOpIndex;
  }
  if (timeline_.health.empty() || timeline_.health.back().context) return;
  Health& health = timeline_.health.back();
  health.op_index = field(line, "TXN OP ID: ").value_or(health.op_index);
  health.fatal_type = field(line, "Fatal error type: ").value_or(health.fatal_type);
  health.exception_type = field(line, "Fatal error exception type: ").value_or(health.exception_type);
  health.exception_pc = field(line, "Fatal error exception PC: ").value_or(health.exception_pc);
  if (const auto index = field(line, "Timed out sub command ID: ")) health.sub_command = index;
}

}  // namespace xdna
