#pragma once

#include "base/process.h"
#include "record/recorder.h"

namespace xdna {

/// Records where threads are, without stopping them. The collector reads their registers and kernel stacks,
/// and a helper with no privileges unwinds a copy of each user stack.
class StackTaker {
 public:
  explicit StackTaker(Recorder& recorder) : recorder_(recorder) {}

  /// `client` is 0 for one of the driver's own threads.
  void take(uint32_t tid, uint32_t client);
  /// Moves the work on, as far as that does not block.
  void check();

  [[nodiscard]] bool busy() const { return helper_ || !asked_.empty(); }
  [[nodiscard]] int fd() const { return helper_ ? helper_->answer.get() : -1; }

 private:
  Recorder& recorder_;
  std::map<uint32_t, uint32_t> asked_;  // the client of each thread
  std::vector<Bytes> answers_;
  std::optional<Helper> helper_;
};

}  // namespace xdna
