#pragma once

#include <sys/socket.h>

#include <string>
#include <utility>

#include "base/fd.h"
#include "base/result.h"

// Unix stream sockets. A name that starts with a NUL is abstract, and leaves no file behind.
namespace xdna {

/// `accept` on it does not block.
Result<Fd> listen_at(const std::string& name);
Result<Fd> connect_to(const std::string& name, int type = SOCK_STREAM);

/// Two sockets that are connected to each other.
Result<std::pair<Fd, Fd>> make_socket_pair();

/// Who is at the other end. If that cannot be had, the ids are nobody's.
ucred peer_of(int socket);

}  // namespace xdna
