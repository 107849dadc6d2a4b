#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/fd.h"

namespace xdna {

/// A sleeping thread's user stack and the files that its process has mapped. Taking it needs rights over that
/// process, and parses none of its data; unwinding it needs no rights at all.
class ThreadImage {
 public:
  /// `bp` is 0 if it is not known, and the unwinding then ends at the first frame that needs it.
  ThreadImage(uint32_t tid, uint64_t pc, uint64_t sp, uint64_t bp);

  /// "symbol+0x12 (library)" for each frame, innermost first.
  std::vector<std::string> unwind();

 private:
  struct Module {
    std::string name;
    uint64_t start;
    Fd file;
  };
  friend struct Unwinder;

  uint32_t tid_;
  uint64_t pc_, sp_, bp_;
  Bytes stack_;
  std::vector<Module> modules_;
};

}  // namespace xdna
