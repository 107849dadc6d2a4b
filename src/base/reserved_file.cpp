#include "base/reserved_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>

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

Result<ReservedFile> ReservedFile::open_capture(const std::string& path) {
  ReservedFile reserved = TRY(open(path, Access::Private));
  struct stat info{};
  if (path == "-" || fstat(reserved.fd(), &info) != 0 || !S_ISREG(info.st_mode)) return reserved;
  if (flock(reserved.fd(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    reserved.existed_ = true;
    return fail("another xdna-trace is writing {}; name another file", printable(path));
  }
  const std::filesystem::path old = reserved.path_of_old();
  if (!old.empty() && faccessat(AT_FDCWD, old.parent_path().c_str(), W_OK, AT_EACCESS) != 0)
    return fail("cannot keep the earlier {0} as {0}.old: {1}; name another file", printable(path), errno_text(errno));
  return reserved;
}

std::string ReservedFile::path_of_old() const {
  struct stat info{};
  if (path_ == "-" || fstat(fd(), &info) != 0 || !S_ISREG(info.st_mode) || info.st_size == 0) return {};
  std::error_code gone;
  return std::filesystem::canonical(path_, gone);
}

Result<> ReservedFile::move_old_aside() {
  const std::string old = path_of_old();
  if (old.empty()) return {};
  if (rename(old.c_str(), (old + ".old").c_str()) != 0)
    return fail("cannot keep the earlier {0} as {0}.old: {1}; name another file", printable(path_), errno_text(errno));
  *this = TRY(open_capture(old));
  return {};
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
