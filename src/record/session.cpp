#include "record/session.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>

#include <csignal>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "record/identity.h"
#include "record/machine.h"
#include "timeline/stalls.h"

namespace xdna {
namespace {

constexpr int kCannotRun = 127;
/// The job timeout of drivers that have no parameter for it.
constexpr uint32_t kFixedTimeoutMs = 60'000;
/// After a SIGTERM, how long we go on recording a command that does not end. Closing a context takes up to 7 s.
constexpr uint64_t kGraceNs = 15 * kSecond;

/// Writes to standard error, which the command may have put in raw mode.
void show(std::string_view text) {
  termios mode{};
  const bool raw = tcgetattr(STDERR_FILENO, &mode) == 0 && (mode.c_oflag & OPOST) == 0;
  std::string out;
  for (const char c : text) out += c == '\n' && raw ? "\r\n" : std::string(1, c);
  std::ignore = write_all(STDERR_FILENO, out);
}

void notice(std::string_view text) { show(fmt::format("xdna-trace: {}\n", text)); }

pb::Header make_header(const RecordOptions& options, uint32_t minor, const std::vector<std::string>& probes) {
  pb::Header header;
  header.set_tool_version(XDNA_VERSION);
  header.set_monotonic_ns(now_ns(CLOCK_MONOTONIC));
  header.set_boottime_ns(now_ns());
  header.set_realtime_ns(now_ns(CLOCK_REALTIME));
  *header.mutable_machine() = describe_machine(minor);
  header.mutable_probes()->Add(probes.begin(), probes.end());
  header.set_program(std::filesystem::path(options.command[0]).filename());
  header.set_stall_ns(options.stall_ns);
  header.set_stream_mode(options.streams);
  return header;
}

class Session {
 public:
  Session(const RecordOptions& options, const Analyser& analyser, Recorder& recorder, Fd signals, pid_t child)
      : options_(options),
        analyser_(analyser),
        recorder_(recorder),
        watchdog_(
            recorder, analyser, options.query_mode,
            [this](std::string_view report) { show_report("something has stalled. So far:", report); },
            [this](std::string_view text) { say(text); }),
        signals_(std::move(signals)),
        child_(child) {}

  int run() {
    while (!status_ && (give_up_ns_ == 0 || now_ns() < give_up_ns_)) serve();
    if (status_) await_abandoned_jobs();
    if (collecting_) finish_capture();
    show_final_report();
    return status_.value_or(128 + SIGTERM);
  }

 private:
  void say(std::string_view text) const {
    if (!options_.machine_readable) notice(text);
  }

  void show_report(std::string_view lead, std::string_view report) const {
    say(lead);
    show(report);
  }

  /// A job can outlive its process. If its stall is still unexplained, the driver's timeout may explain it.
  void await_abandoned_jobs() {
    const Timeline& timeline = recorder_.timeline();
    const Recording& recording = timeline.recording;
    const uint64_t exit_ns = now_ns();
    const uint64_t timeout_ns = recording.timeout_ms.value_or(kFixedTimeoutMs) * kMillisecond;
    const uint64_t deadline_ns =
        exit_ns + recording.stall_ns + std::min(2 * timeout_ns, timeout_ns + 5 * kSecond) + 2 * kManagementPatienceNs;
    const auto abandoned = [&](const Context& context) {
      return context.first_unfinished < context.jobs.size() && context.destroyed_ns == 0 &&
             timeline[context.client].closed_ns == 0 &&
             timeline[context.jobs[context.first_unfinished]].submitted_ns < exit_ns;
    };
    for (bool told = false; collecting_ && give_up_ns_ == 0 && now_ns() < deadline_ns; serve()) {
      if (recording.end_ns < exit_ns) continue;
      if (watchdog_.decided() || std::ranges::none_of(timeline.contexts, abandoned)) return;
      if (!watchdog_.shown().empty() && !std::exchange(told, true)) {
        say(fmt::format(
            "the command has ended, but its job is still on the NPU. Waiting up to {} for the driver's timeout, "
            "which shows whether the firmware is alive; Ctrl-C stops waiting",
            duration_text(deadline_ns - exit_ns)));
      }
    }
  }

  void serve() {
    std::array<pollfd, 4> sources{{{collecting_ ? recorder_.link().fd() : -1, POLLIN, 0},
                                   {signals_.get(), POLLIN, 0},
                                   {watchdog_.analysis_fd(), POLLIN, 0},
                                   {watchdog_.query_fd(), POLLIN, 0}}};
    poll(sources.data(), sources.size(), 1000);
    if (sources[0].revents != 0 && !recorder_.receive()) {
      collecting_ = false;
      notice("the collector has stopped, so the capture ends here; the command goes on");
    }
    if (sources[1].revents != 0) take_signal();
    if (sources[2].revents != 0) watchdog_.take_analysis();
    if (sources[3].revents != 0) watchdog_.take_query();
    watchdog_.check();
    flush(!collecting_);
  }

  void take_signal() {
    signalfd_siginfo signal{};
    if (read(signals_.get(), &signal, sizeof signal) != sizeof signal) return;
    const int number = static_cast<int>(signal.ssi_signo);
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
    if (signal.ssi_code != SI_KERNEL || number == SIGHUP) kill(child_, number);
    if (number == SIGTERM && give_up_ns_ == 0) give_up_ns_ = now_ns() + kGraceNs;
  }

  void flush(bool urgent) {
    const Result<> written = recorder_.flush(urgent);
    if (written || std::exchange(write_failed_, true)) return;
    notice(fmt::format("{}: {}. The capture ends here; the command and its diagnosis go on", printable(options_.output),
                       written.error().message));
  }

  void finish_capture() {
    pollfd query{watchdog_.query_fd(), POLLIN, 0};
    if (query.fd >= 0 && poll(&query, 1, 500) > 0) watchdog_.take_query();
    recorder_.link().stop();
    pollfd collector{recorder_.link().fd(), POLLIN, 0};
    while (poll(&collector, 1, 5000) > 0 && recorder_.receive()) {
    }
    pb::Event event;
    pb::End& end = *event.mutable_end();
    if (status_) end.set_exit_status(static_cast<uint32_t>(*status_));
    recorder_.add(recorder_.timeline().recording.end_ns, event);
    flush(true);
  }

  void show_final_report() {
    const auto analysis = start_analysis(analyser_, recorder_.timeline(), Moment::Final).and_then(finish_analysis);
    if (!analysis) {
      notice(analysis.error().message);
    } else if (analysis->key == watchdog_.shown() && !options_.machine_readable) {
      say("the verdict above stands");
    } else {
      show_report("the command has ended. Verdict:", analysis->text);
    }
    if (recorder_.unread_buffers() != 0) {
      notice("some buffers could not be read, because the process had ended or the driver's mappings forbid it");
    }
    say(fmt::format("the capture is in {}", printable(options_.output)));
  }

  const RecordOptions& options_;
  const Analyser& analyser_;
  Recorder& recorder_;
  Watchdog watchdog_;
  Fd signals_;
  pid_t child_;
  std::optional<int> status_;
  uint64_t give_up_ns_ = 0;
  bool collecting_ = true, write_failed_ = false;
};

/// Routes signals to a descriptor, so that Ctrl-C, a full disk or a closed pipe cannot cut the capture short.
Fd catch_signals(sigset_t& original) {
  sigset_t caught{};
  for (const int number : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP}) sigaddset(&caught, number);
  sigset_t blocked = caught;
  for (const int number : {SIGPIPE, SIGXFSZ, SIGTTOU}) sigaddset(&blocked, number);
  sigprocmask(SIG_BLOCK, &blocked, &original);
  return Fd(signalfd(-1, &caught, SFD_CLOEXEC));
}

}  // namespace

Result<int> record_command(const RecordOptions& options, const Analyser& analyser) {
  const uint32_t minor = TRY(npu_minors()).front();
  // Left ignored by whoever started us, it would hide every child's exit status.
  const auto child_action = std::signal(SIGCHLD, SIG_DFL);
  std::vector<std::string> flags{"--streams", options.streams};
  if (options.keep_buffers) flags.emplace_back("--buffers");
  if (options.force_kprobes) flags.emplace_back("--kprobes");
  if (options.verbose) flags.emplace_back("--verbose");
  CollectorLink link = TRY(CollectorLink::start(flags));

  if (const auto missing = TRY(become_invoking_user()); !missing.empty()) {
    notice(
        fmt::format("could not recover your {} from under sudo, so the command gets sudo's. Run xdna-trace without "
                    "sudo: it asks for root itself",
                    list_text(missing)));
  }

  // An earlier capture of the same name is kept until the command is known to start.
  const bool existed = access(options.output.c_str(), F_OK) == 0;
  Fd file(open(options.output.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!file)
    return fail("{}; name another file with -o",
                fail_errno("cannot write " + printable(options.output)).value().message);

  const pb::Header header = make_header(options, minor, link.probes());
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  sigset_t original{};
  Fd signals = catch_signals(original);
  const Result<pid_t> child = spawn(options.command, [&] {
    std::ignore = std::signal(SIGCHLD, child_action);
    sigprocmask(SIG_SETMASK, &original, nullptr);
  });
  if (!child) {
    if (!existed) unlink(options.output.c_str());
    notice(child.error().message);
    return kCannotRun;
  }
  if (ftruncate(file.get(), 0) == 0) fchmod(file.get(), 0600);  // not for a device or a pipe

  Recorder recorder(std::move(link), std::move(file), header, options.keep_buffers);
  return Session(options, analyser, recorder, std::move(signals), *child).run();
}

}  // namespace xdna
