#include "daemon/service.h"

#include <cstdlib>

#include "base/file.h"
#include "base/socket.h"
#include "base/text.h"

namespace xdna {

void notify_service(std::string_view state) {
  const char* address = getenv("NOTIFY_SOCKET");
  if (address == nullptr) return;
  std::string name = address;
  if (name.starts_with('@')) name[0] = '\0';
  if (const auto manager = connect_to(name, SOCK_DGRAM)) std::ignore = write_all(manager->get(), state);
}

void journal(Priority priority, std::string_view text) {
  const std::string lead = getenv("JOURNAL_STREAM") != nullptr ? fmt::format("<{}>", static_cast<char>(priority)) : "";
  std::string out;
  for (const std::string_view line : split(text, "\n")) out += fmt::format("{}{}\n", lead, line);
  std::ignore = write_all(STDERR_FILENO, out);
}

// The format is that of systemd's docs/JOURNAL_NATIVE_PROTOCOL.md.
void journal_entry(Priority priority, std::string_view text, JournalFields fields) {
  fields.insert(fields.end(), {{"MESSAGE", std::string(text)},
                               {"PRIORITY", std::string(1, static_cast<char>(priority))},
                               {"SYSLOG_IDENTIFIER", "xdna-trace"}});
  Bytes datagram;
  for (const auto& [name, value] : fields)
    datagram += fmt::format("{}\n{}{}\n", name, bytes_of(uint64_t{value.size()}), value);
  const auto send = [&](const Fd& socket) { return write_all(socket.get(), datagram); };
  if (getenv("JOURNAL_STREAM") == nullptr || !connect_to("/run/systemd/journal/socket", SOCK_DGRAM).and_then(send))
    journal(priority, text);
}

std::string unit_of(uint32_t pid) {
  const Bytes cgroup = read_file(fmt::format("/proc/{}/cgroup", pid), kMiB).value_or("");
  std::string_view unit;
  for (const std::string_view part : split(cgroup, "/\n")) {
    if (part.ends_with(".service") || part.ends_with(".scope")) unit = part;
  }
  return printable(unit);
}

}  // namespace xdna
