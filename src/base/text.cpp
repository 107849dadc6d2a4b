#include "base/text.h"

#include <fmt/format.h>

#include <cctype>
#include <charconv>

#include "base/clock.h"

namespace xdna {

std::string printable(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

std::optional<uint64_t> parse_number(std::string_view text, int base) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

std::optional<uint64_t> logged_number(std::string_view line, std::string_view label) {
  const size_t at = line.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  line.remove_prefix(at + label.size());
  line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t")));
  const bool hex = line.starts_with("0x");
  line.remove_prefix(hex ? 2 : 0);
  return parse_number(line.substr(0, line.find_first_not_of(hex ? "0123456789abcdefABCDEF" : "0123456789")),
                      hex ? 16 : 10);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (size_t at = text.find_first_not_of(separators); at != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, at);
    pieces.push_back(text.substr(at, end - at));
    at = text.find_first_not_of(separators, end);
  }
  return pieces;
}

std::string list_text(const std::vector<std::string>& items, std::string_view conjunction) {
  if (items.size() < 2) return items.empty() ? "" : items[0];
  return fmt::format("{} {} {}", fmt::join(items.begin(), items.end() - 1, ", "), conjunction, items.back());
}

std::string capitalised(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

std::string count_text(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string duration_text(uint64_t ns) {
  if (ns < kMillisecond) return fmt::format("{} us", ns / 1000);
  if (ns < kSecond) return fmt::format("{:.1f} ms", static_cast<double>(ns) / kMillisecond);
  return fmt::format("{:.1f} s", static_cast<double>(ns) / kSecond);
}

}  // namespace xdna
