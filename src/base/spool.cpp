#include "base/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

namespace xdna {

Result<Spool::Extent> Spool::append(ByteView data) {
  if (!file_) {
    std::error_code reported_by_open;
    file_ =
        Fd(open(std::filesystem::temp_directory_path(reported_by_open).c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
    if (!file_) return fail_errno("cannot make a temporary file; check TMPDIR");
  }
  if (pwrite(file_.get(), data.data(), data.size(), static_cast<off_t>(size_)) != std::ssize(data))
    return fail("cannot write a temporary file; free some space, or set TMPDIR");
  return Extent{std::exchange(size_, size_ + data.size()), data.size()};
}

Result<Bytes> Spool::read(Extent extent) const {
  Bytes data(extent.size, '\0');
  if (pread(file_.get(), data.data(), data.size(), static_cast<off_t>(extent.offset)) != std::ssize(data))
    return fail_errno("cannot read a temporary file");
  return data;
}

}  // namespace xdna
