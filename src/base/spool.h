#pragma once

#include "base/bytes.h"
#include "base/fd.h"
#include "base/result.h"

namespace xdna {

/// A temporary file with no name, for what is too large to hold in memory. It is made when it is first needed.
class Spool {
 public:
  struct Extent {
    uint64_t offset = 0, size = 0;
  };

  Result<Extent> append(ByteView data);
  [[nodiscard]] Result<Bytes> read(Extent extent) const;
  /// Negative until something has been appended.
  [[nodiscard]] int fd() const { return file_.get(); }

 private:
  Fd file_;
  uint64_t size_ = 0;
};

}  // namespace xdna
