#pragma once

#include <sys/types.h>

#include "base/fd.h"
#include "base/result.h"

namespace xdna {

/// An output that is opened before root is given up, and keeps what it held until there is something to write.
/// If nothing ever is, it is discarded.
class ReservedFile {
 public:
  enum class Access : uint8_t { Usual, Private };

  ReservedFile() = default;
  /// "-" is standard output, and "" is no file.
  static Result<ReservedFile> open(const std::string& path, Access access = Access::Usual);
  /// A private file that nobody else is writing. Call `move_old_aside` before `take`, with the rights that opened it.
  static Result<ReservedFile> open_capture(const std::string& path);
  ReservedFile(ReservedFile&&) = default;
  ReservedFile& operator=(ReservedFile&&) = default;
  ~ReservedFile();

  [[nodiscard]] int fd() const { return file_.get(); }
  [[nodiscard]] bool existed() const { return existed_; }
  /// Whether it is open, and nothing has been written to it by us or by a child.
  [[nodiscard]] bool unwritten() const;
  /// Keeps what the file held as PATH.old, as perf does, and goes on with a new one.
  Result<> move_old_aside();
  /// Empties it, and hands it over.
  Fd take();
  /// Empties it, writes to it and closes it.
  Result<> write(std::string_view data);
  /// Removes it, if we made it and still may.
  void discard() const;

 private:
  /// The real path of a regular file that is not empty; else nothing.
  [[nodiscard]] std::string path_of_old() const;

  std::string path_;
  Fd file_;
  bool existed_ = true;
};

}  // namespace xdna
