// What the daemon has to tell the journal, as facts. src/cli has the words.
#pragma once

#include "record/notice.h"

namespace xdna::daemon_log {

struct AwaitingDriver {};
struct Recording {
  std::string folder;
};
struct DriverGone {};
/// The first failure of its kind. `capture` is empty if it could not be written.
struct Incident {
  Analysis analysis;
  std::string capture;
};
struct IncidentRepeated {
  Analysis analysis;
  uint64_t times = 0;
  std::string first_capture;
};

using Entry = std::variant<AwaitingDriver, Recording, DriverGone, Incident, IncidentRepeated, notice::VerdictWithdrawn,
                           notice::CaptureCutShort, notice::Trouble>;
using Write = std::function<void(const Entry&)>;

}  // namespace xdna::daemon_log
