#pragma once

#include "daemon/history.h"
#include "timeline/joins.h"

namespace xdna {

/// Says, for each event of the history in order, whether it is part of one of the chosen calls or of a job that such
/// a call submitted. An event of a kind that is never part of a call or a job gets no answer.
///
/// The join is the timeline's own, so a user is given exactly the events that a diagnosis would take for theirs.
/// `timeline` and `joins` are those that were built from the history.
std::vector<std::optional<bool>> select_events(const History& history, const Timeline& timeline, const Joins& joins,
                                               const std::function<bool(const Call&)>& chosen);

}  // namespace xdna
