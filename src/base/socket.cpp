#include "base/socket.h"

#include <sys/un.h>

#include <array>
#include <cstddef>

#include "base/text.h"

namespace xdna {
namespace {

Result<Fd> open_socket(const std::string& name, int type, int (*join)(int, const sockaddr*, socklen_t),
                       const char* verb) {
  sockaddr_un address{AF_UNIX, {}};
  if (name.size() >= sizeof address.sun_path)
    return fail("{} is too long for a socket; use a path of under {} bytes", printable(name), sizeof address.sun_path);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.copy(address.sun_path, name.size()));
  Fd fd(socket(AF_UNIX, type | SOCK_CLOEXEC, 0));
  if (join(fd.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0)
    return fail_errno(fmt::format("cannot {} {}", verb, printable(name)));
  return fd;
}

}  // namespace

Result<Fd> listen_at(const std::string& name) {
  Fd fd = TRY(open_socket(name, SOCK_STREAM | SOCK_NONBLOCK, bind, "listen at"));
  if (listen(fd.get(), 16) != 0) return fail_errno("cannot listen");
  return fd;
}

Result<Fd> connect_to(const std::string& name, int type) { return open_socket(name, type, connect, "connect to"); }

Result<std::pair<Fd, Fd>> make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return fail_errno("cannot make a socket");
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

ucred peer_of(int socket) {
  ucred peer{0, static_cast<uid_t>(-1), static_cast<gid_t>(-1)};
  socklen_t size = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

}  // namespace xdna
