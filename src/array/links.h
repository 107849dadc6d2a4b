#pragma once

#include "array/state.h"

// Who depends on whom: the senders of each channel, and the acquirer and releasers of each lock.
namespace xdna {

/// Where a descriptor's data goes when this channel sends it.
const Path& path_of(ArrayState& state, Channel& sender, const Descriptor& descriptor);

/// Records what a newly queued task sends to, acquires and releases.
void link_task(ArrayState& state, Channel& channel, const Task& task);

/// Works everything out again if routes or programs have changed.
void refresh_links(ArrayState& state);

}  // namespace xdna
