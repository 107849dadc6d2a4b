#include "daemon/excerpt.h"

#include "formats/ioctl.h"
#include "formats/mailbox.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

/// Says, for each event in order, whether it belongs to one of the chosen calls or to a job that such a call submitted.
/// Events that belong to no call or job get no answer.
class Belonging {
 public:
  Belonging(const History& history, const Timeline& timeline, const std::function<bool(const Call&)>& chosen) {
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
        if (call != nullptr && call->number == XDNA_IOCTL_EXEC_CMD && call->detail)
          add_job(timeline.jobs[*call->detail], event.returned());
      }
    });
    size_t index = 0;
    history.each([&](uint64_t time_ns, const pb::Event& event) { join_to_job(index++, time_ns, event); });
  }

  [[nodiscard]] std::optional<bool> operator[](size_t index) const { return answers_[index]; }

 private:
  struct Span {
    uint64_t from_ns, to_ns;
  };
  /// A kernel worker's events come in a run around the marker that names their job.
  struct Worker {
    std::vector<size_t> waiting;
    bool chosen = false, running = false;
  };

  void add_job(const Job& job, const pb::Return& returned) {
    if (!job.seq) return;
    const Span span{job.submitted_ns, job.ended_ns != 0 ? job.ended_ns : UINT64_MAX};
    jobs_[{returned.queue(), returned.seq()}] = span;
    if (job.reached_mailbox) channels_[{job.channel, span.from_ns}] = span;
  }

  void join_to_job(size_t index, uint64_t time_ns, const pb::Event& event) {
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

  std::vector<std::optional<bool>> answers_;
  std::map<std::pair<uint32_t, uint64_t>, Span> jobs_;     // by queue and seq
  std::map<std::pair<uint8_t, uint64_t>, Span> channels_;  // by channel and start
  std::map<uint32_t, Worker> workers_;
};

std::optional<uint32_t> client_of(const pb::Event& event) {
  switch (event.kind_case()) {
    case pb::Event::kClientOpened: return event.client_opened().client();
    case pb::Event::kClientClosed: return event.client_closed();
    case pb::Event::kMapped: return event.mapped().client();
    case pb::Event::kLateStream: return event.late_stream().client();
    case pb::Event::kCrash: return event.crash().client();
    case pb::Event::kStack: return event.stack().client();
    case pb::Event::kEarlierJobs: return event.earlier_jobs().client();
    default: return std::nullopt;
  }
}

class Trimmer {
 public:
  Trimmer(const Timeline& timeline, uint64_t cut_ns, bool drop_stalled)
      : timeline_(timeline), cut_ns_(cut_ns), drop_stalled_(drop_stalled) {
    for (const Client& client : timeline.clients) {
      if (!alive(client.closed_ns)) continue;
      oldest_client_ns_ = std::min(oldest_client_ns_, client.opened_ns);
      clients_.insert(client.id);
      for (const Buffer& buffer : client.buffers) {
        if (alive(buffer.closed_ns)) mappings_[{client.id, buffer.address}] = buffer.created_ns;
      }
    }
    for (const Context& context : timeline.contexts) {
      for (const JobId id : context.jobs) {
        if (timeline[id].submitted_ns < cut_ns && keeps(timeline[id]))
          jobs_.insert({timeline[context.client].id, context.handle, timeline[id].seq.value_or(0)});
      }
    }
  }

  [[nodiscard]] bool keeps(const Call& call) const {
    const Client& client = timeline_[call.client];
    if (call.begin_ns >= cut_ns_) return true;
    if (!alive(client.closed_ns)) return false;
    if (call.number == XDNA_IOCTL_EXEC_CMD && call.detail && timeline_.jobs[*call.detail].seq)
      return keeps(timeline_.jobs[*call.detail]);
    if (alive(call.end_ns)) return !(call.end_ns == 0 && stale(call.begin_ns));
    if (!call.detail) return false;
    if (call.number == XDNA_IOCTL_CREATE_HWCTX || call.number == XDNA_IOCTL_CONFIG_HWCTX)
      return alive(timeline_.contexts[*call.detail].destroyed_ns);
    return (call.number == XDNA_IOCTL_CREATE_BO || call.number == XDNA_IOCTL_GET_BO_INFO) &&
           alive(client.buffers[*call.detail].closed_ns);
  }

  /// For an event from before the cut that belongs to no call or job.
  bool keeps(uint64_t time_ns, const pb::Event& event) {
    if (event.has_client_opened()) return clients_.contains(event.client_opened().client());
    if (event.has_late_stream())
      return jobs_.contains({event.late_stream().client(), event.late_stream().context(), event.late_stream().seq()});
    if (event.has_mapped()) {
      const auto found = mappings_.find({event.mapped().client(), event.mapped().address()});
      if (found == mappings_.end() || time_ns < found->second) return false;
      mappings_.erase(found);
      return true;
    }
    // One loss stands for all: with no tick before it, it reaches back to the start.
    if (event.lost().events() != 0 && time_ns > oldest_client_ns_) last_loss_ = {time_ns, event};
    return false;
  }

  /// What takes the place of the events that were dropped.
  void summarise(History& out) const {
    if (last_loss_) out.add(last_loss_->first, last_loss_->second);
    pb::Event event;
    for (const Context& context : timeline_.contexts) {
      uint64_t count = context.earlier_jobs;
      for (const JobId id : context.jobs) {
        if (!keeps(timeline_[id])) count = timeline_[id].seq.value_or(0) + 1;
      }
      if (count == 0 || !alive(gone_ns(timeline_, context))) continue;
      event.mutable_earlier_jobs()->set_client(timeline_[context.client].id);
      event.mutable_earlier_jobs()->set_context(context.handle);
      event.mutable_earlier_jobs()->set_count(count);
      out.add(cut_ns_, event);
    }
    event.set_trimmed(true);
    out.add(cut_ns_, event);
  }

 private:
  [[nodiscard]] bool alive(uint64_t end_ns) const { return end_ns == 0 || end_ns >= cut_ns_; }
  [[nodiscard]] bool stale(uint64_t begin_ns) const {
    return drop_stalled_ && begin_ns + timeline_.recording.stall_ns < cut_ns_;
  }
  [[nodiscard]] bool keeps(const Job& job) const {
    if (job.submitted_ns >= cut_ns_) return true;
    return !job.end_implied && alive(job.ended_ns) && alive(gone_ns(timeline_, timeline_[job.context])) &&
           !(job.ended_ns == 0 && stale(job.submitted_ns));
  }

  const Timeline& timeline_;
  uint64_t cut_ns_;
  bool drop_stalled_;
  uint64_t oldest_client_ns_ = UINT64_MAX;
  std::set<uint32_t> clients_;
  std::map<std::pair<uint32_t, uint64_t>, uint64_t> mappings_;  // when the live buffer at each address was made
  std::set<std::tuple<uint32_t, uint32_t, uint64_t>> jobs_;
  std::optional<std::pair<uint64_t, pb::Event>> last_loss_;
};

bool concerns_device(const pb::Event& event) {
  return event.has_tick() || event.has_lost() || event.has_timeout() || event.has_power() || event.has_driver() ||
         event.has_trimmed() || (event.has_mailbox() && mailbox::is_management(event.mailbox().opcode()));
}

}  // namespace

History trim(const History& history, const Timeline& timeline, uint64_t cut_ns, bool drop_stalled) {
  cut_ns = std::max(cut_ns, timeline.recording.trimmed_ns);
  Trimmer trimmer(timeline, cut_ns, drop_stalled);
  const Belonging belonging(history, timeline, [&](const Call& call) { return trimmer.keeps(call); });
  History out;
  bool summarised = false;
  size_t index = 0;
  history.each([&](uint64_t time_ns, const pb::Event& event) {
    const std::optional<bool> belongs = belonging[index++];
    if (event.has_trimmed() || event.has_earlier_jobs()) return;
    // The recorder's own events can be stamped ahead of the probes', so the window opens at a tick.
    if (time_ns >= cut_ns && (event.has_tick() || event.has_lost()) && !std::exchange(summarised, true))
      trimmer.summarise(out);
    if (time_ns >= cut_ns || (belongs ? *belongs : trimmer.keeps(time_ns, event))) out.add(time_ns, event);
  });
  if (!summarised) trimmer.summarise(out);
  return out;
}

History excerpt_for(const History& history, const Timeline& timeline, uint32_t uid) {
  // A client whose opening was lost has no name, and is nobody's.
  const auto owned = [&](const Client& client) { return client.uid == uid && !client.name.empty(); };
  std::map<uint32_t, const Client*> clients;
  for (const Client& client : timeline.clients) {
    if (owned(client)) clients[client.id] = &client;
  }
  const auto in_own_buffer = [&](uint64_t address) {
    return std::ranges::any_of(clients, [&](const auto& client) {
      return std::ranges::any_of(client.second->buffers, [&](const Buffer& buffer) {
        return buffer.address != 0 && address - buffer.address < buffer.bytes;
      });
    });
  };
  const Belonging belonging(history, timeline, [&](const Call& call) { return owned(timeline[call.client]); });
  History out;
  size_t index = 0;
  history.each([&](uint64_t time_ns, const pb::Event& event) {
    if (const std::optional<bool> belongs = belonging[index++]) {
      if (*belongs) out.add(time_ns, event);
    } else if (const auto client = client_of(event)) {
      if (clients.contains(*client)) out.add(time_ns, event);
    } else if (concerns_device(event) || (event.has_fault() && in_own_buffer(event.fault().address()))) {
      // Whoever's system call it was, the thread is not this user's to know.
      pb::Event anonymous = event;
      if (event.has_power() || (event.has_mailbox() && !event.mailbox().from_worker())) anonymous.clear_tid();
      out.add(time_ns, anonymous);
    }
  });
  return out;
}

}  // namespace xdna
