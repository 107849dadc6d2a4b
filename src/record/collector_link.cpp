#include "record/collector_link.h"

#include <linux/capability.h>
#include <sys/socket.h>

#include <random>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "record/collector.h"

namespace xdna {
namespace {

/// Whether a program that we start will be able to load probes.
bool privileged() {
  const uint64_t ambient = parse_number(status_field(getpid(), "CapAmb"), 16).value_or(0);
  const auto has = [&](int capability) { return (ambient >> capability & 1) != 0; };
  return geteuid() == 0 || has(CAP_SYS_ADMIN) || (has(CAP_BPF) && has(CAP_PERFMON));
}

Result<> launch(const std::string& socket_name, const std::vector<std::string>& flags) {
  std::vector<std::string> command{own_executable(), "collect", socket_name};
  command.insert(command.end(), flags.begin(), flags.end());
  const bool elevate = !privileged();
  if (elevate)
    command.insert(command.begin(),
                   {"sudo", "-p", "xdna-trace needs root to load its probes. Password for %p: ", "--"});
  const Result<pid_t> pid = spawn(command, detach_input);
  if (pid && wait_for(*pid) == 0) return {};
  if (!elevate) return fail("the collector could not be started");
  return fail(
      "recording needs root to load its eBPF probes, and sudo {}. Run this from an account that may use sudo, "
      "or as root. Only the collector is elevated: your command runs as you",
      pid ? "did not grant it" : "is not installed");
}

}  // namespace

Result<CollectorLink> CollectorLink::start(const std::vector<std::string>& collector_flags) {
  const std::string name = fmt::format("xdna-trace-{}-{:x}", getpid(), std::random_device()());
  const sockaddr_un address = abstract_address(name);
  const Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.get(), 16) != 0) {
    return fail_errno("cannot make a socket for the collector");
  }
  TRY(launch(name, collector_flags));

  // Anyone can connect to an abstract socket, so take the first caller that is root or ourselves.
  while (Fd socket{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
        (peer.uid != 0 && peer.uid != geteuid())) {
      continue;
    }
    const auto header = load<rec_header>(TRY(read_up_to(socket.get(), sizeof(rec_header))));
    if (header.size < sizeof header) break;
    const Bytes text = TRY(read_up_to(socket.get(), header.size - sizeof header));
    if (header.kind != REC_READY) return fail("{}", text);
    CollectorLink link(std::move(socket));
    for (const std::string_view probe : split(text, " ")) link.probes_.emplace_back(probe);
    return link;
  }
  return fail("the collector stopped before it was ready; run again with --verbose");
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

void CollectorLink::want(const rec_wanted& request) {
  send(socket_.get(), &request, sizeof request, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void CollectorLink::stop() { shutdown(socket_.get(), SHUT_WR); }

}  // namespace xdna
