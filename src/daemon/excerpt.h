#pragma once

#include "daemon/history.h"
#include "timeline/joins.h"

namespace xdna {

/// One user's clients and their jobs, with what happened to the device as a whole. An event of a kind that is
/// not named here is left out.
/// `timeline` and `joins` are those that were built from the history.
History excerpt_for(const History& history, const Timeline& timeline, const Joins& joins, uint32_t uid);

}  // namespace xdna
