#pragma once

#include "capture/capture.pb.h"
#include "formats/mailbox.h"
#include "timeline/timeline.h"

namespace xdna {

/// Which call or job a TimelineBuilder joined each event to, for a caller that must divide the events as the timeline
/// does. An event's job is often learnt only later: from the worker's next marker, or when the submission returns.
class Joins {
 public:
  struct Owner {
    /// An index into Timeline::calls.
    SmallOptional<uint32_t> call;
    SmallOptional<JobId> job;
  };
  /// Whether an event of this kind can be part of a call or a job.
  static bool covers(const pb::Event& event) {
    if (event.has_mailbox()) return mailbox::executes(event.mailbox().opcode());
    return event.has_call() || event.has_returned() || event.has_marker() || event.has_status() ||
           event.has_command_error();
  }
  /// Counting those events alone, in the order in which they were added.
  Owner operator[](size_t event) const { return owners_.at(event); }

  // The rest is for the builder, and concerns the event that it is adding.
  using JobKey = std::pair<uint32_t, uint64_t>;  // queue, seq

  void next_event() { owners_.emplace_back(); }
  void to_call(size_t call) { owners_.back().call = static_cast<uint32_t>(call); }
  /// It goes with the job that this worker thread names next.
  void to_next_job(uint32_t tid) { held_[tid].push_back(owners_.size() - 1); }
  /// `job` is empty while no submission has claimed the key.
  void to_job(uint32_t tid, JobKey key, std::optional<JobId> job) {
    to_next_job(tid);
    for (const size_t event : std::exchange(held_[tid], {})) {
      if (job) {
        owners_[event].job = *job;
      } else {
        unclaimed_[key].push_back(event);
      }
    }
  }
  /// A submission has returned with this key.
  void claim(JobKey key, JobId job) {
    for (const size_t event : unclaimed_[key]) owners_[event].job = job;
    forget(key);
  }
  /// What was seen of this key will never be claimed.
  void forget(JobKey key) { unclaimed_.erase(key); }

 private:
  std::deque<Owner> owners_;
  std::map<uint32_t, std::vector<size_t>> held_;  // by tid
  std::map<JobKey, std::vector<size_t>> unclaimed_;
};

}  // namespace xdna
