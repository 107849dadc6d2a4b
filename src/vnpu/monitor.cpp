#include "vnpu/monitor.h"

#include "base/file.h"
#include "base/socket.h"
#include "base/text.h"

namespace xdna {

Result<Bytes> Monitor::execute(std::string_view command) {
  if (!socket_) {
    socket_ = TRY(connect_to(socket_path_));
    TRY(execute(R"("qmp_capabilities")"));
  }
  TRY(write_all(socket_.get(), fmt::format("{{\"execute\":{}}}\n", command)));
  // The greeting and events come on lines of their own.
  for (Bytes line;;) {
    const Bytes next = TRY(read_up_to(socket_.get(), 1));
    if (next.empty()) return fail("QEMU closed its monitor");
    line += next;
    if (next != "\n") continue;
    if (line.starts_with(R"({"return")")) return line;
    if (line.starts_with(R"({"error")")) return fail("QEMU refused {}: {}", command, line);
    line.clear();
  }
}

Result<uint64_t> Monitor::read_physical(uint64_t address) {
  constexpr std::string_view kBefore = ": 0x";
  constexpr size_t kDigits = 16;
  const Bytes answer =
      TRY(execute(fmt::format(R"("human-monitor-command","arguments":{{"command-line":"xp /1gx {:#x}"}})", address)));
  const size_t at = answer.find(kBefore);
  const auto value = at == Bytes::npos ? std::nullopt : parse_number(answer.substr(at + kBefore.size(), kDigits), 16);
  if (!value) return fail("QEMU did not say what is at {:#x}", address);
  return *value;
}

Result<> Monitor::stop_guest() {
  TRY(execute(R"("stop")"));
  return {};
}

Result<> Monitor::continue_guest() {
  TRY(execute(R"("cont")"));
  return {};
}

}  // namespace xdna
