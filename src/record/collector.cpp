#include "record/collector.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <csignal>

#include "base/clock.h"
#include "base/file.h"
#include "record/kernel_log.h"
#include "record/machine.h"

namespace xdna {
namespace {

constexpr int kTickMs = 100;

/// Batches records onto the socket. If the recorder falls behind this blocks, the ring fills, and
/// the probes count what they drop: the traced program never waits.
class Outbox {
 public:
  explicit Outbox(int socket) : socket_(socket) {}

  void add(ByteView record) {
    pending_ += record;
    if (pending_.size() > 256 * kKiB) flush();
  }

  void add(rec_kind kind, uint64_t time_ns, ByteView payload, uint16_t flags = 0) {
    const rec_header header{
        static_cast<uint16_t>(kind), flags, low_word(sizeof header + payload.size()), time_ns, 0, 0, 0, 0};
    add(Bytes(bytes_of(header)).append(payload));
  }

  bool flush() {
    open_ = open_ && write_all(socket_, pending_).has_value();
    pending_.clear();
    return open_;
  }

 private:
  int socket_;
  Bytes pending_;
  bool open_ = true;
};

/// False once the recorder has no more to ask, which is how it says stop.
bool serve_request(int socket, Probes& probes) {
  const Bytes request = read_up_to(socket, sizeof(rec_wanted)).value_or("");
  if (request.size() != sizeof(rec_wanted)) return false;
  probes.want(load<rec_wanted>(request));
  return true;
}

void pump(int socket, Probes& probes, KernelLog& log, Outbox& outbox) {
  uint64_t lost = 0;
  for (bool running = true; running && outbox.flush();) {
    std::array<pollfd, 3> sources{{{socket, POLLIN, 0}, {probes.wake_fd(), POLLIN, 0}, {log.fd(), POLLIN, 0}}};
    poll(sources.data(), sources.size(), kTickMs);
    if (sources[0].revents != 0) running = serve_request(socket, probes);

    const uint64_t now = now_ns();
    probes.drain();
    while (const auto line = log.next()) outbox.add(REC_LOG, now, line->text, line->level);
    const uint64_t lost_before = std::exchange(lost, std::max(lost, probes.lost()));
    // Draining may have blocked for long, and events are dropped meanwhile: a loss is stamped after it is counted.
    outbox.add(REC_TICK, lost != lost_before ? now_ns() : now,
               pack_words({low_word(lost - lost_before), log.take_lost(), 0, 0}));
  }
  outbox.flush();
}

}  // namespace

sockaddr_un abstract_address(const std::string& name) {
  sockaddr_un address{AF_UNIX, {}};
  name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return address;
}

Result<> run_collector(const std::string& socket_name, ProbeOptions options) {
  const Fd link(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_un address = abstract_address(socket_name);
  ucred recorder{};
  socklen_t size = sizeof recorder;
  if (connect(link.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      getsockopt(link.get(), SOL_SOCKET, SO_PEERCRED, &recorder, &size) != 0 || recorder.pid <= 0) {
    return fail("no recorder is listening; this command is started by `xdna-trace record`, not by hand");
  }
  options.root_pid = static_cast<uint32_t>(recorder.pid);
  options.minors = TRY(npu_minors());

  Outbox outbox(link.get());
  KernelLog log;
  auto probes = Probes::attach(options, [&](ByteView record) { outbox.add(record); });
  if (!probes) {
    outbox.add(REC_FAILURE, now_ns(), probes.error().message);
    outbox.flush();
    return {};
  }

  // Leave the session, so that sudo ends and the terminal is the traced program's alone.
  for (const int signal : {SIGHUP, SIGINT, SIGPIPE}) std::ignore = std::signal(signal, SIG_IGN);
  if (daemon(0, 0) != 0) return fail_errno("cannot detach the collector");
  outbox.add(REC_READY, now_ns(),
             fmt::format("{}{}", fmt::join(probes->attached(), " "), log.fd() >= 0 ? " kmsg" : ""));
  pump(link.get(), *probes, log, outbox);
  shutdown(link.get(), SHUT_RDWR);  // detaching the probes is slow, and the recorder need not wait for it
  return {};
}

}  // namespace xdna
