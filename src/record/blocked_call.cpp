#include "record/blocked_call.h"

#include "base/file.h"
#include "base/text.h"

namespace xdna {

std::optional<BlockedCall> blocked_call(uint32_t tid) {
  const std::string line = read_attribute(fmt::format("/proc/{0}/task/{0}/syscall", tid));
  const auto words = split(line, " ");
  if (words.size() != 9) return std::nullopt;
  const auto word = [&](size_t index) { return logged_number(words[index], "").value_or(0); };
  return BlockedCall{word(0), {word(1), word(2), word(3), word(4), word(5), word(6)}, word(7), word(8)};
}

}  // namespace xdna
