#include "record/collector_link.h"

#include <sys/prctl.h>

#include <cstdlib>
#include <random>

#include "base/file.h"
#include "base/process.h"
#include "base/socket.h"
#include "base/text.h"
#include "preload/shared_ring.h"
#include "record/collector.h"
#include "record/identity.h"
#include "record/library_ring.h"

namespace xdna {
namespace {

Result<> launch(const std::string& socket_name, const SourceOptions& options) {
  std::vector<std::string> command{own_executable(),
                                   "collect",
                                   socket_name,
                                   "--streams",
                                   kStreamModes.at(options.streams),
                                   "--root",
                                   std::to_string(options.root_pid)};
  if (options.keep_buffers) command.emplace_back("--buffers");
  if (options.force_kprobes) command.emplace_back("--kprobes");
  if (options.release_idle_driver) command.emplace_back("--release");
  if (options.verbose) command.emplace_back("--verbose");
  if (!privileged()) return run_with_sudo(command);
  const Result<pid_t> pid = spawn(command, [] {
    detach_input();
    const sigset_t none{};
    sigprocmask(SIG_SETMASK, &none, nullptr);
  });
  if (!pid || wait_for(*pid) != 0) return fail("the collector could not be started");
  return {};
}

}  // namespace

Result<CollectorLink> CollectorLink::await_ready(Fd socket) {
  const auto header = load<rec_header>(TRY(read_up_to(socket.get(), sizeof(rec_header))));
  if (header.size < sizeof header) return fail("the collector stopped before it was ready; run again with --verbose");
  const Bytes text = TRY(read_up_to(socket.get(), header.size - sizeof header));
  if (header.kind != REC_READY) return fail("{}", text);
  CollectorLink link(std::move(socket));
  for (const std::string_view probe : split(text, " ")) link.probes_.emplace_back(probe);
  return link;
}

Result<CollectorLink> CollectorLink::start(const SourceOptions& options) {
  const std::string name = fmt::format("xdna-trace-{}-{:x}", getpid(), std::random_device()());
  const Fd listener = TRY(listen_at('\0' + name));
  TRY(launch(name, options));
  // Anyone can connect to an abstract socket, so take the first caller that is root or ourselves.
  while (Fd socket{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    if (const uid_t uid = peer_of(socket.get()).uid; uid == 0 || uid == geteuid())
      return await_ready(std::move(socket));
  }
  return fail("the collector did not connect; run again with --verbose");
}

Result<CollectorLink> CollectorLink::start_unprivileged(const SourceOptions& options) {
  const std::string library = TRY(find_companion("libxdna-trace-preload.so"));
  if (library.find_first_of(" :") != std::string::npos)
    return fail("LD_PRELOAD cannot name {}, which has a space or a colon; move xdna-trace", printable(library));
  const Fd memory = TRY(LibraryRing::create(options));
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return fail_errno("cannot make a socket");
  Fd ours(ends[0]);
  Fd theirs(ends[1]);
  const pid_t pid = fork();
  if (pid < 0) return fail_errno("cannot fork");
  if (pid == 0) {
    setsid();
    prctl(PR_SET_DUMPABLE, 1);  // or else, after sudo, the command could not open our descriptors
    ours.reset();
    detach_input();
    for (const int output : {STDOUT_FILENO, STDERR_FILENO}) dup2(STDIN_FILENO, output);
    if (const auto ring = LibraryRing::map(memory.get())) {
      LibraryRing source(**ring);
      pump(theirs.get(), source, {"preload"});
    }
    _exit(0);
  }
  theirs.reset();
  const char* earlier = getenv("LD_PRELOAD");
  setenv("LD_PRELOAD", (earlier != nullptr ? fmt::format("{}:{}", earlier, library) : library).c_str(), 1);
  setenv(SHARED_RING_VARIABLE, fmt::format("/proc/{}/fd/{}", pid, memory.get()).c_str(), 1);
  return await_ready(std::move(ours));
}

bool CollectorLink::receive(const std::function<void(ByteView)>& on_record) {
  buffer_.resize(kMiB);
  const ssize_t got = TEMP_FAILURE_RETRY(read(socket_.get(), buffer_.data() + filled_, buffer_.size() - filled_));
  if (got <= 0) return false;
  ByteView rest(buffer_.data(), filled_ + static_cast<size_t>(got));
  while (rest.size() >= sizeof(rec_header)) {
    const uint32_t size = load<rec_header>(rest).size;
    if (size < sizeof(rec_header)) return false;
    if (size > rest.size()) break;
    on_record(rest.substr(0, size));
    rest.remove_prefix(size);
  }
  filled_ = rest.size();
  std::memmove(buffer_.data(), rest.data(), filled_);
  return true;
}

void CollectorLink::ask(const rec_request& request) {
  send(socket_.get(), &request, sizeof request, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void CollectorLink::stop() { shutdown(socket_.get(), SHUT_WR); }

}  // namespace xdna
