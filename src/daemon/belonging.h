#pragma once

#include "daemon/history.h"

namespace xdna {

/// Says, for each event in order, whether it belongs to one of the chosen calls or to a job that such a call submitted.
/// Events that belong to no call or job get no answer.
class Belonging {
 public:
  Belonging(const History& history, const Timeline& timeline, const std::function<bool(const Call&)>& chosen);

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

  void add_job(const Job& job, const pb::Return& returned);
  void join_to_job(size_t index, uint64_t time_ns, const pb::Event& event);

  std::vector<std::optional<bool>> answers_;
  std::map<std::pair<uint32_t, uint64_t>, Span> jobs_;     // by queue and seq
  std::map<std::pair<uint8_t, uint64_t>, Span> channels_;  // by channel and start
  std::map<uint32_t, Worker> workers_;
};

}  // namespace xdna
