// The lab's NPU. usage: xdna-vnpu VFIO_SOCKET GUEST_RAM_FILE QMP_SOCKET
// VNPU_MODEL is which NPU it is, VNPU_PROTOCOL the firmware's protocol version, and VNPU_FAULTS a list of faults to
// arm. A stream that deadlocks is written to the file VNPU_STUCK_STREAM, if that is set. With no arguments it only
// checks the first three.
#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/text.h"
#include "vnpu/firmware.h"
#include "vnpu/vfio_user.h"

namespace xdna {
namespace {

std::string_view setting(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : fallback;
}

void exit_on_failure(const Result<>& result) {
  if (result) return;
  fmt::print(stderr, "vnpu: {}\n", result.error().message);
  std::_Exit(1);
}

Result<hardware::Npu> npu_named(std::string_view name) {
  if (name == "phoenix") return hardware::kNpu1;
  if (name == "strix") return hardware::kNpu4;
  if (name == "strix-halo") return hardware::kNpu5;
  if (name == "krackan") return hardware::kNpu6;
  return fail("there is no virtual NPU '{}'; use phoenix, strix, strix-halo or krackan", printable(name));
}

Result<> run(const std::vector<std::string>& arguments) {
  Faults faults;
  for (const std::string_view spec : split(setting("VNPU_FAULTS", ""), " ")) TRY(faults.arm(spec));
  const auto protocol = split(setting("VNPU_PROTOCOL", "7.0"), ".");
  if (protocol.size() != 2) return fail("VNPU_PROTOCOL must be MAJOR.MINOR");
  const hardware::Npu npu = TRY(npu_named(setting("VNPU_MODEL", "strix-halo")));
  if (arguments.empty()) return {};
  if (arguments.size() != 3) return fail("usage: xdna-vnpu VFIO_SOCKET GUEST_RAM_FILE QMP_SOCKET");

  Board board(npu, low_word(parse_number(protocol[0]).value_or(0)), low_word(parse_number(protocol[1]).value_or(0)));
  board.speak_unknown_protocol(faults.unknown_protocol);
  Monitor monitor(arguments[2]);
  GuestMemory memory(arguments[1], monitor);
  const std::jthread firmware([&] { exit_on_failure(Firmware(board, memory, monitor, faults).run()); });
  Result<> served = serve_vfio_user(arguments[0], board, [&] { return memory.advertise_coherent_walks(); });
  board.stop();
  return served;
}

}  // namespace
}  // namespace xdna

int main(int argc, char** argv) {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  xdna::exit_on_failure(xdna::run({argv + 1, argv + argc}));
}
