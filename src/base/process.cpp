#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/text.h"

namespace xdna {

tl::unexpected<Error> execute(const std::vector<std::string>& command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& argument : command) arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);
  execvp(command.at(0).c_str(), arguments.data());
  return fail_errno("cannot run " + printable(command[0]));
}

Result<pid_t> spawn(const std::vector<std::string>& command, const std::function<void()>& prepare) {
  Pipe failure = TRY(make_pipe());
  const pid_t pid = fork();
  if (pid < 0) return fail_errno("cannot fork");
  if (pid == 0) {
    if (prepare) prepare();
    std::ignore = write_all(failure.write.get(), execute(command).value().message);
    _exit(127);
  }
  failure.write.reset();
  const Bytes message = TRY(read_up_to(failure.read.get(), 64 * kKiB));
  if (message.empty()) return pid;
  wait_for(pid);
  return fail("{}", message);
}

void detach_input() {
  const Fd nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  if (nothing) dup2(nothing.get(), STDIN_FILENO);
}

int exit_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int wait_for(pid_t pid) {
  int status = 0;
  return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid ? exit_status(status) : -1;
}

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string status_field(pid_t pid, std::string_view name) {
  const Bytes status = read_file(fmt::format("/proc/{}/status", pid), kMiB).value_or("");
  const std::string prefix = fmt::format("{}:\t", name);
  for (const std::string_view line : split(status, "\n")) {
    if (line.starts_with(prefix)) return std::string(line.substr(prefix.size()));
  }
  return {};
}

std::vector<uint32_t> status_numbers(pid_t pid, std::string_view name, int base) {
  const std::string field = status_field(pid, name);
  std::vector<uint32_t> numbers;
  for (const std::string_view word : split(field, " \t"))
    numbers.push_back(low_word(parse_number(word, base).value_or(0)));
  return numbers;
}

Fd catch_signals(sigset_t& original) {
  sigset_t caught{};
  for (const int number : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM})
    sigaddset(&caught, number);
  sigset_t blocked = caught;
  for (const int number : {SIGPIPE, SIGXFSZ, SIGTTOU}) sigaddset(&blocked, number);
  sigprocmask(SIG_BLOCK, &blocked, &original);
  return Fd(signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK));
}

Fd open_process(uint32_t pid) { return Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

bool readable(int fd, int timeout_ms) {
  pollfd source{fd, POLLIN, 0};
  return fd >= 0 && poll(&source, 1, timeout_ms) > 0;
}

void keep_only_output(int output, std::vector<int> kept) {
  dup2(output, STDOUT_FILENO);
  detach_input();
  dup2(STDIN_FILENO, STDERR_FILENO);
  std::ranges::sort(kept);
  int first = STDERR_FILENO + 1;
  for (const int fd : kept) {
    if (fd > first) close_range(first, fd - 1, 0);
    first = std::max(first, fd + 1);
  }
  close_range(first, ~0U, 0);
}

Result<Helper> fork_helper(const std::function<std::string()>& compute) {
  Pipe pipe = TRY(make_pipe());
  const pid_t pid = fork();
  if (pid < 0) return fail_errno("cannot fork");
  if (pid == 0) {
    keep_only_output(pipe.write.get());
    _exit(write_all(STDOUT_FILENO, compute()) ? 0 : 1);
  }
  return Helper{pid, std::move(pipe.read)};
}

}  // namespace xdna
