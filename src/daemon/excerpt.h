#pragma once

#include "daemon/history.h"

// Parts of a history that stand alone. `timeline` is the one that was built from that history.
namespace xdna {

/// Everything from `cut_ns` on. Of the time before, only the set-up of the clients, contexts and buffers that were
/// then alive, and the jobs and calls that were under way. With `drop_stalled`, not those that have been stalled since.
History trim(const History& history, const Timeline& timeline, uint64_t cut_ns, bool drop_stalled = false);

/// One user's clients and their jobs, with what happened to the device as a whole. An event of a kind that is
/// not named here is left out.
History excerpt_for(const History& history, const Timeline& timeline, uint32_t uid);

}  // namespace xdna
