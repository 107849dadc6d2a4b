#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <filesystem>

#include "base/text.h"
#include "record/identity.h"
#include "record/machine.h"
#include "record/record.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

constexpr int kCannotRun = 127;
/// The job timeout of drivers that have no parameter for it.
constexpr uint32_t kFixedTimeoutMs = 60'000;
/// After a SIGTERM, how long we go on recording a command that does not end. Closing a context takes up to 7 s.
constexpr uint64_t kGraceNs = 15 * kSecond;

/// Stands between the command and whoever started us, until the command has ended.
class Parent {
 public:
  Parent(Session& session, Fd signals, pid_t child) : session_(session), signals_(std::move(signals)), child_(child) {}

  int run() {
    while (!status_ && (give_up_ns_ == 0 || now_ns() < give_up_ns_)) serve();
    if (status_) await_abandoned_jobs();
    session_.finish(status_, status_ ? "the command has ended. Verdict:"
                                     : "the command does not end, and is left running. Verdict:");
    return status_.value_or(128 + SIGTERM);
  }

 private:
  /// A job can outlive its process. If its stall is still unexplained, the driver's timeout may explain it.
  void await_abandoned_jobs() {
    const Timeline& timeline = session_.recorder().timeline();
    const Recording& recording = timeline.recording;
    const uint64_t exit_ns = now_ns();
    const uint64_t timeout_ns = recording.timeout_ms.value_or(kFixedTimeoutMs) * kMillisecond;
    const uint64_t deadline_ns =
        exit_ns + recording.stall_ns + std::min(2 * timeout_ns, timeout_ns + 5 * kSecond) + 2 * kManagementPatienceNs;
    const auto abandoned = [&](const Context& context) {
      return context.first_unfinished < context.jobs.size() && gone_ns(timeline, context) == 0 &&
             timeline[context.jobs[context.first_unfinished]].submitted_ns < exit_ns;
    };
    for (bool told = false; session_.collecting() && give_up_ns_ == 0 && now_ns() < deadline_ns; serve()) {
      if (recording.end_ns < exit_ns) continue;
      if (session_.watchdog().decided() || std::ranges::none_of(timeline.contexts, abandoned)) return;
      if (!session_.watchdog().shown().empty() && !std::exchange(told, true)) {
        session_.say(fmt::format(
            "the command has ended, but its job is still on the NPU. Waiting up to {} for the driver's timeout, "
            "which shows whether the firmware is alive; Ctrl-C stops waiting",
            duration_text(deadline_ns - exit_ns)));
      }
    }
  }

  void serve() {
    const auto signal = session_.serve(signals_.get());
    if (!signal) return;
    const int number = static_cast<int>(signal->ssi_signo);
    if (number == SIGCHLD) {
      int status = 0;
      for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == child_) status_ = exit_status(status);
      }
      return;
    }
    if (status_) {
      give_up_ns_ = now_ns();
      return;
    }
    // The terminal signals the command itself. What a process sends to us was meant for the command too.
    if (signal->ssi_code != SI_KERNEL || number == SIGHUP) kill(child_, number);
    if (number == SIGTERM && give_up_ns_ == 0) give_up_ns_ = now_ns() + kGraceNs;
  }

  Session& session_;
  Fd signals_;
  pid_t child_;
  std::optional<int> status_;
  uint64_t give_up_ns_ = 0;
};

/// The probes if they can be had, and else the library. Leaves us as the user who asked.
Result<CollectorLink> start_collector(const SourceOptions& options, bool unprivileged) {
  Result<CollectorLink> link = unprivileged ? fail("not wanted") : CollectorLink::start(options);
  if (!link && !unprivileged)
    notice(fmt::format("{}. Recording without them, which shows less, as --unprivileged does", link.error().message));
  if (const auto missing = TRY(become_invoking_user()); !missing.empty()) {
    notice(
        fmt::format("could not recover your {} from under sudo, so the command gets sudo's. Run xdna-trace without "
                    "sudo: it asks for root itself",
                    list_text(missing)));
  }
  return link ? std::move(link) : CollectorLink::start_unprivileged(options);
}

}  // namespace

Result<int> record_command(RecordOptions options, const std::vector<std::string>& command, bool unprivileged) {
  const uint32_t minor = TRY(npu_minors()).front();
  // Left ignored by whoever started us, it would hide every child's exit status.
  const auto child_action = std::signal(SIGCHLD, SIG_DFL);
  options.source.root_pid = static_cast<uint32_t>(getpid());
  CollectorLink link = TRY(start_collector(options.source, unprivileged));
  const pb::Header header = make_header(options, minor, link, std::filesystem::path(command[0]).filename());
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  sigset_t original{};
  Fd signals = catch_signals(original);

  const bool existed = access(options.output.c_str(), F_OK) == 0;
  Fd file(open(options.output.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!file)
    return fail("{}; name another file with -o",
                fail_errno("cannot write " + printable(options.output)).value().message);
  std::optional<Session> session;
  const auto begin = [&]() -> Session& {
    if (session) return *session;
    if (ftruncate(file.get(), 0) == 0) fchmod(file.get(), 0600);  // not for a device or a pipe
    return session.emplace(options, std::move(link), std::move(file), header);
  };
  // An earlier capture of the same name is kept until the command is known to start.
  if (!existed) begin();
  const Result<pid_t> child = spawn(command, [&] {
    std::ignore = std::signal(SIGCHLD, child_action);
    sigprocmask(SIG_SETMASK, &original, nullptr);
  });
  if (child) return Parent(begin(), std::move(signals), *child).run();
  if (!existed) unlink(options.output.c_str());
  notice(child.error().message);
  return kCannotRun;
}

}  // namespace xdna
