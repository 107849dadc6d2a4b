#include "base/reserved_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

namespace xdna {

Result<ReservedFile> ReservedFile::open(const std::string& path, Access access) {
  ReservedFile reserved;
  reserved.path_ = path;
  if (path == "-") reserved.file_ = TRY(open_output(path));
  if (path == "-" || path.empty()) return reserved;
  struct stat info{};
  reserved.existed_ = lstat(path.c_str(), &info) == 0;
  reserved.file_ = Fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, access == Access::Private ? 0600 : 0666));
  if (!reserved.file_) return fail("cannot write {}: {}; name another file", printable(path), errno_text(errno));
  if (access == Access::Private && fstat(reserved.fd(), &info) == 0 && S_ISREG(info.st_mode))
    fchmod(reserved.fd(), 0600);
  return reserved;
}

ReservedFile::~ReservedFile() {
  if (unwritten()) discard();
}

bool ReservedFile::unwritten() const { return file_ && lseek(fd(), 0, SEEK_CUR) == 0; }

Fd ReservedFile::take() {
  if (path_ != "-") std::ignore = ftruncate(fd(), 0);  // which a device or a pipe refuses
  return std::move(file_);
}

Result<> ReservedFile::write(std::string_view data) { return within(printable(path_), write_all(take().get(), data)); }

void ReservedFile::discard() const {
  if (!existed_) unlink(path_.c_str());
}

}  // namespace xdna
