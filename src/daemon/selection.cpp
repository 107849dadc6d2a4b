#include "daemon/selection.h"

namespace xdna {
namespace {

/// An interrupt, or the loading of a design, names no job. It goes with the jobs that were on its mailbox channel at
/// the time.
class BusyChannels {
 public:
  void add(const Job& job) {
    if (job.reached_mailbox) ends_[{job.channel, job.submitted_ns}] = job.ended_ns != 0 ? job.ended_ns : UINT64_MAX;
  }

  [[nodiscard]] bool busy(uint8_t channel, uint64_t time_ns) const {
    const auto last = std::make_reverse_iterator(ends_.upper_bound({channel, time_ns}));
    return last != ends_.rend() && last->first.first == channel && time_ns <= last->second;
  }

 private:
  std::map<std::pair<uint8_t, uint64_t>, uint64_t> ends_;  // by channel and start
};

}  // namespace

std::vector<std::optional<bool>> select_events(const History& history, const Timeline& timeline, const Joins& joins,
                                               const std::function<bool(const Call&)>& chosen) {
  std::vector<bool> calls;
  std::vector<bool> jobs(timeline.jobs.size());
  BusyChannels channels;
  for (const Call& call : timeline.calls) {
    calls.push_back(chosen(call));
    const auto job = call.subject.job();
    if (!calls.back() || !job) continue;
    jobs[static_cast<size_t>(*job)] = true;
    channels.add(timeline[*job]);
  }

  std::vector<std::optional<bool>> answers;
  size_t joined = 0;
  history.each([&](uint64_t time_ns, const pb::Event& event) {
    std::optional<bool>& answer = answers.emplace_back();
    if (Joins::covers(event)) {
      const auto [call, job] = joins[joined++];
      answer = (call && calls.at(*call)) || (job && jobs.at(static_cast<size_t>(*job)));
    } else if (event.has_mailbox() && mailbox::is_for_context(event.mailbox().opcode())) {
      answer = channels.busy(static_cast<uint8_t>(event.mailbox().channel()), time_ns);
    } else if (event.has_interrupt()) {
      answer = channels.busy(static_cast<uint8_t>(event.interrupt().irq()), time_ns);
    }
  });
  return answers;
}

}  // namespace xdna
