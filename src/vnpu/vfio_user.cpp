#include "vnpu/vfio_user.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <vector>

#include "base/file.h"

namespace xdna {
namespace {

enum Command : uint8_t {
  kVersion = 1,
  kDmaUnmap = 3,
  kDeviceInfo = 4,
  kRegionInfo = 5,
  kInterruptInfo = 7,
  kSetInterrupts = 8,
  kRegionRead = 9,
  kRegionWrite = 10,
};

constexpr uint32_t kMsixIndex = 2, kInterruptKinds = 5, kMaxFds = 16;
constexpr uint32_t kReply = 1, kNoReply = 0x10;

struct Header {
  uint16_t id, command;
  uint32_t size, flags, error;
};

struct Message {
  Header header{};
  Bytes body;
  std::vector<Fd> fds;
};

std::optional<Message> receive(int socket) {
  Message message;
  iovec target{&message.header, sizeof message.header};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMaxFds * sizeof(int))> control{};
  msghdr packet{nullptr, 0, &target, 1, control.data(), control.size(), 0};
  if (recvmsg(socket, &packet, MSG_WAITALL | MSG_CMSG_CLOEXEC) != sizeof message.header) return std::nullopt;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&packet)) {
    const ByteView fds(control.data(), rights->cmsg_len);
    for (size_t at = CMSG_LEN(0); at < fds.size(); at += sizeof(int)) message.fds.emplace_back(load<int>(fds, at));
  }
  message.body = read_up_to(socket, message.header.size - sizeof message.header).value_or("");
  return message;
}

Bytes answer(Message& message, Board& board) {
  const ByteView body = message.body;
  const uint32_t index = u32(body, 8);
  switch (message.header.command) {
    case kVersion: return pack_words({0}) + fmt::format(R"({{"capabilities":{{"max_msg_fds":{}}}}})", kMaxFds) + '\0';
    case kDmaUnmap: return message.body;
    case kDeviceInfo: return pack_words({16, 3 /* PCI, resettable */, Board::kRegions, kInterruptKinds});
    case kRegionInfo: {
      const uint32_t size = low_word(board.region_bytes(index));
      return pack_words({32, size != 0 ? 3U /* read, write */ : 0U, index, 0, size, 0, 0, 0});
    }
    case kInterruptInfo: return pack_words({16, 1 /* eventfd */, index, index == kMsixIndex ? Board::kVectors : 0});
    case kSetInterrupts:
      for (uint32_t i = 0; index == kMsixIndex && i < message.fds.size(); ++i) {
        board.set_interrupt(u32(body, 12) + i, std::move(message.fds[i]));
      }
      return {};
    case kRegionRead: return Bytes(body.substr(0, 16)) + board.read(index, u64(body, 0), u32(body, 12));
    case kRegionWrite: board.write(index, u64(body, 0), slice(body, 16)); return Bytes(body.substr(0, 16));
    default: return {};
  }
}

}  // namespace

Result<> serve_vfio_user(const std::string& socket_path, Board& board,
                         const std::function<Result<>()>& on_enumeration) {
  const Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{AF_UNIX, {}};
  socket_path.copy(address.sun_path, sizeof address.sun_path - 1);
  if (bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.get(), 1) != 0) {
    return fail_errno("cannot listen on " + socket_path);
  }
  const Fd qemu(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  while (auto message = receive(qemu.get())) {
    const Header& header = message->header;
    if (header.command == kRegionRead && u32(message->body, 8) == Board::kConfigRegion &&
        u64(message->body, 0) == Board::kDeviceCapabilities2) {
      TRY(on_enumeration());
    }
    const Bytes body = answer(*message, board);
    if ((header.flags & kNoReply) != 0) continue;
    const Header reply{header.id, header.command, low_word(sizeof reply + body.size()), kReply, 0};
    if (!write_all(qemu.get(), Bytes(bytes_of(reply)) + body)) break;
  }
  return {};
}

}  // namespace xdna
