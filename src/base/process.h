#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace xdna {

/// Replaces this process with a command found on PATH. Returns only its failure.
tl::unexpected<Error> execute(const std::vector<std::string>& command);

/// Starts a command, calling `prepare` in the child first. Fails if the command cannot be executed.
Result<pid_t> spawn(const std::vector<std::string>& command, const std::function<void()>& prepare = {});

/// For `prepare`: leaves standard input to the parent.
void detach_input();

/// A wait status as a shell gives it: the exit code, or 128 and the signal.
int exit_status(int wait_status);
int wait_for(pid_t pid);

/// One of our own environment variables; empty if it is not set.
std::string setting(const char* name);

/// The value of a line of /proc/PID/status.
std::string status_field(pid_t pid, std::string_view name);

/// The numbers on such a line; none if the process has gone.
std::vector<uint32_t> status_numbers(pid_t pid, std::string_view name, int base = 10);

/// Routes signals to a descriptor, so that Ctrl-C, a full disk or a closed pipe cannot cut a capture short.
Fd catch_signals(sigset_t& original);

/// Of those, the ones that ask a program to stop.
constexpr bool asks_to_stop(uint32_t signal) {
  return signal == SIGINT || signal == SIGQUIT || signal == SIGTERM || signal == SIGHUP;
}

/// A descriptor that becomes readable when the process ends; none if it has gone.
Fd open_process(uint32_t pid);

/// Whether reading would not block.
bool readable(int fd, int timeout_ms = 0);

/// For a forked child that may outlive its use: holds nothing of the parent's open, but `kept`, and has
/// `output` as its own.
void keep_only_output(int output, std::vector<int> kept = {});

/// A forked copy of this process that computes one answer, and may be abandoned while it does.
struct Helper {
  pid_t pid = 0;
  Fd answer;
};
Result<Helper> fork_helper(const std::function<std::string()>& compute);

}  // namespace xdna
