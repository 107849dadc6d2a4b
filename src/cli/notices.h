// The words for what `record` and `daemon` have to tell while they run.
#pragma once

#include "daemon/log.h"

namespace xdna {

/// Writes to standard error. With `json`, the reader is a program: it gets every report, and besides only trouble.
void show_notice(const notice::Any& what, bool json);

void write_to_journal(const daemon_log::Entry& entry);

}  // namespace xdna
