#include "daemon/belonging.h"

#include "formats/ioctl.h"
#include "formats/mailbox.h"
#include "timeline/stalls.h"

namespace xdna {

Belonging::Belonging(const History& history, const Timeline& timeline, const std::function<bool(const Call&)>& chosen) {
  size_t calls = 0;
  std::map<uint32_t, const Call*> open;  // by tid
  history.each([&](uint64_t /*time_ns*/, const pb::Event& event) {
    std::optional<bool>& answer = answers_.emplace_back();
    if (event.has_call()) {
      const Call& call = timeline.calls.at(calls++);
      answer = chosen(call);
      open[event.tid()] = *answer ? &call : nullptr;
    } else if (event.has_returned()) {
      const Call* call = std::exchange(open[event.tid()], nullptr);
      answer = call != nullptr;
      if (const auto job = call != nullptr ? call->subject.job() : std::nullopt)
        add_job(timeline[*job], event.returned());
    }
  });
  size_t index = 0;
  history.each([&](uint64_t time_ns, const pb::Event& event) { join_to_job(index++, time_ns, event); });
}

void Belonging::add_job(const Job& job, const pb::Return& returned) {
  if (!job.seq) return;
  const Span span{job.submitted_ns, job.ended_ns != 0 ? job.ended_ns : UINT64_MAX};
  jobs_[{returned.queue(), returned.seq()}] = span;
  if (job.reached_mailbox) channels_[{job.channel, span.from_ns}] = span;
}

void Belonging::join_to_job(size_t index, uint64_t time_ns, const pb::Event& event) {
  const bool executes = event.has_mailbox() && mailbox::executes(event.mailbox().opcode());
  if (event.has_marker()) {
    Worker& worker = workers_[event.tid()];
    const auto job = jobs_.find({event.marker().queue(), event.marker().seq()});
    // A queue's number can pass to a later context.
    worker.chosen = job != jobs_.end() && job->second.from_ns <= time_ns &&
                    elapsed(job->second.to_ns, time_ns) < 100 * kMillisecond;
    worker.running = event.marker().stage() == pb::Marker::RUN;
    answers_[index] = worker.chosen;
    for (const size_t earlier : std::exchange(worker.waiting, {})) answers_[earlier] = worker.chosen;
  } else if (executes && (event.mailbox().response() || workers_[event.tid()].running)) {
    answers_[index] = workers_[event.tid()].chosen;
  } else if (executes || event.has_status() || event.has_command_error()) {
    answers_[index] = false;
    workers_[event.tid()].waiting.push_back(index);
  } else if (event.has_interrupt()) {
    const uint8_t channel = event.interrupt().irq() & 0xFF;
    const auto job = std::make_reverse_iterator(channels_.upper_bound({channel, time_ns}));
    answers_[index] = job != channels_.rend() && job->first.first == channel && time_ns <= job->second.to_ns;
  }
}

}  // namespace xdna
