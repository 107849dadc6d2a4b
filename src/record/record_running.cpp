#include <sys/wait.h>

#include "record/found.h"
#include "record/identity.h"
#include "record/machine.h"
#include "record/record.h"

namespace xdna {

Result<int> record_running(RecordOptions options, std::optional<uint64_t> duration_ns) {
  const uint32_t minor = TRY(npu_minors()).front();
  const uint32_t pid = options.source.root_pid;
  const Fd process = pid != 0 ? open_process(pid) : Fd();
  if (pid != 0 && !process) return fail("there is no process {}; `pgrep -l flm` finds one by name", pid);
  // Reading a process that we did not start takes root, so here the recorder has it too.
  if (!privileged()) {
    return fail("{}. Without root, start the program under `xdna-trace record --unprivileged`",
                restart_with_sudo().value().message);
  }
  std::ignore = std::signal(SIGCHLD, SIG_DFL);
  options.source.release_idle_driver = true;
  CollectorLink link = TRY(CollectorLink::start(options.source));
  pb::Header header = make_header(options, minor, link, pid != 0 ? status_field(static_cast<pid_t>(pid), "Name") : "");
  header.set_scope(pid != 0 ? pb::Header::PROCESS : pb::Header::ALL);
  sigset_t original{};
  const Fd signals = catch_signals(original);
  Fd file = TRY(create_as_invoking_user(options.output));
  Session session(options, std::move(link), std::move(file), header);
  FoundProcesses found(session.recorder(), pid);
  notice(fmt::format("recording {}; Ctrl-C ends it", pid != 0 ? fmt::format("pid {}", pid) : "every process"));

  while (session.collecting() && !readable(process.get()) &&
         elapsed(header.boottime_ns(), now_ns()) < duration_ns.value_or(UINT64_MAX)) {
    const auto signal = session.serve(signals.get());
    if (signal && signal->ssi_signo != SIGCHLD) break;
    while (signal && waitpid(-1, nullptr, WNOHANG) > 0) {
    }
    found.check();
  }
  return session.finish(std::nullopt, "the recording has ended. Verdict:");
}

}  // namespace xdna
