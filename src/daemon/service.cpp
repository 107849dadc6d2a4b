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

}  // namespace xdna
