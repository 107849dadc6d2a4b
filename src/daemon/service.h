#pragma once

#include <string_view>

// Talking to systemd, where it started us.
namespace xdna {

/// "READY=1", "WATCHDOG=1" and so on.
void notify_service(std::string_view state);

enum class Priority : char { Error = '3', Warning = '4', Info = '6' };

/// Writes lines to standard error, with their priority if that is the journal.
void journal(Priority priority, std::string_view text);

}  // namespace xdna
