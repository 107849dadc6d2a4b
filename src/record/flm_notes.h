#pragma once

#include "record/helper.h"
#include "record/recorder.h"

namespace xdna {

/// Notes in the capture what each FastFlowLM process uses (flm/install.h), whenever it has loaded more designs.
class FlmNoteTaker {
 public:
  explicit FlmNoteTaker(Recorder& recorder) : recorder_(recorder) {}

  void add_sources(std::vector<pollfd>& sources) const;
  /// Call after each poll.
  void check();

 private:
  void start(ClientId client);

  Recorder& recorder_;
  std::optional<HelperProcess> helper_;
  uint64_t started_ns_ = 0;
  /// When each context that has been asked about was made. The daemon's timeline renumbers them.
  std::set<uint64_t> asked_;
};

}  // namespace xdna
