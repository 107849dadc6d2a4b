#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace xdna {

/// Escapes control characters and invalid UTF-8, so that text from a file or a process stays text.
std::string printable(std::string_view text);

/// A whole string as a number, or nothing.
std::optional<uint64_t> parse_number(std::string_view text, int base = 10);

/// The number that follows `label` in a line of a log: hexadecimal if it starts with 0x.
std::optional<uint64_t> logged_number(std::string_view line, std::string_view label);

/// The non-empty pieces of `text` between any of `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// "a", "a and b", "a, b and c".
std::string list_text(const std::vector<std::string>& items, std::string_view conjunction = "and");

/// With its first letter in upper case, to start a sentence.
std::string capitalised(std::string text);

/// "1 job", "2 jobs".
std::string count_text(uint64_t count, std::string_view noun);

/// "250 us", "3.1 ms", "2.0 s".
std::string duration_text(uint64_t ns);

}  // namespace xdna
