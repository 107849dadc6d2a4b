#include "record/collector.h"

#include <fmt/format.h>
#include <poll.h>

#include <array>
#include <csignal>

#include "base/clock.h"
#include "base/file.h"
#include "base/socket.h"
#include "record/kernel_log.h"
#include "record/probes.h"

namespace xdna {
namespace {

constexpr int kTickMs = 100, kIdleTickMs = 3000;
/// Longer than any of the driver's own waits, which are timed by ticks.
constexpr uint64_t kIdleAfterNs = 10 * kSecond;

/// Batches records onto the socket. If the recorder falls behind this blocks, the ring fills, and
/// the probes count what they drop: the traced program never waits.
class Outbox {
 public:
  explicit Outbox(int socket) : socket_(socket) {}

  void add(ByteView record) {
    pending_ += record;
    if (pending_.size() > 256 * kKiB) flush();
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
bool serve_request(int socket, Source& source, Outbox& outbox) {
  const Bytes bytes = read_up_to(socket, sizeof(rec_request)).value_or("");
  if (bytes.size() != sizeof(rec_request)) return false;
  const auto request = load<rec_request>(bytes);
  if (request.tid == 0) {
    source.want(request.stream);
    return true;
  }
  Bytes answer = source.read_thread(request.tid);
  answer.resize(std::max(answer.size(), sizeof(rec_thread)));
  store<rec_header>(answer, 0, {REC_THREAD, 0, low_word(answer.size()), now_ns(), 0, request.tid, 0, 0});
  outbox.add(answer);
  return true;
}

}  // namespace

void pump(int socket, Source& source, const std::vector<std::string>& probes) {
  for (const int signal : {SIGHUP, SIGINT, SIGPIPE}) std::ignore = std::signal(signal, SIG_IGN);
  KernelLog log;
  Outbox outbox(socket);
  outbox.add(
      make_record(REC_READY, now_ns(), fmt::format("{}{}", fmt::join(probes, " "), log.fd() >= 0 ? " kmsg" : "")));
  uint64_t lost = 0;
  uint64_t active_ns = now_ns();
  for (bool running = true, idle = false; running && outbox.flush();) {
    std::array<pollfd, 3> sources{{{socket, POLLIN, 0}, {source.wake_fd(), POLLIN, 0}, {log.fd(), POLLIN, 0}}};
    poll(sources.data(), sources.size(), idle ? kIdleTickMs : kTickMs);
    if (sources[0].revents != 0) running = serve_request(socket, source, outbox);

    const uint64_t now = now_ns();
    idle = source.wake_fd() >= 0 && elapsed(active_ns, now) > kIdleAfterNs && sources[1].revents == 0;
    running &= source.drain(
        [&](ByteView record) {
          outbox.add(record);
          active_ns = now;
          idle = false;
        },
        idle);
    while (const auto line = log.next()) outbox.add(make_record(REC_LOG, now, line->text, line->level));
    const uint64_t lost_before = std::exchange(lost, std::max(lost, source.lost()));
    // Draining may have blocked for long, and events are dropped meanwhile: a loss is stamped after it is counted.
    outbox.add(make_record(REC_TICK, lost != lost_before ? now_ns() : now,
                           pack_words({low_word(lost - lost_before), log.take_lost(), 0, 0})));
  }
  outbox.flush();
  shutdown(socket, SHUT_RDWR);  // detaching the probes is slow, and the recorder need not wait for it
}

Result<> run_collector(const std::string& socket_name, const SourceOptions& options) {
  const Result<Fd> link = connect_to('\0' + socket_name);
  if (!link) return fail("no recorder is listening; this command is started by `xdna-trace record`, not by hand");
  const auto probes = Probes::attach(options);
  if (!probes) return write_all(link->get(), make_record(REC_FAILURE, now_ns(), probes.error().message));
  // Leave the session, so that sudo ends and the terminal is the traced program's alone.
  std::ignore = std::signal(SIGHUP, SIG_IGN);
  if (daemon(0, 0) != 0) return fail_errno("cannot detach the collector");
  pump(link->get(), **probes, (*probes)->attached());
  return {};
}

}  // namespace xdna
