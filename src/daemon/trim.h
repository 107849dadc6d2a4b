#pragma once

#include "daemon/history.h"
#include "timeline/joins.h"

namespace xdna {

/// Everything from `cut_ns` on. Of the time before, only the set-up of the clients, contexts and buffers that were
/// then alive, and the jobs and calls that were under way. With `drop_stalled`, not those that have been stalled since.
/// `timeline` and `joins` are those that were built from the history.
History trim(const History& history, const Timeline& timeline, const Joins& joins, uint64_t cut_ns,
             bool drop_stalled = false);

}  // namespace xdna
