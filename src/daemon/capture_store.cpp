#include "daemon/capture_store.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/bytes.h"
#include "base/file.h"
#include "base/text.h"

namespace xdna {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kLeastRoom = 64 * kKiB;
constexpr size_t kMaxStorms = 1024;

}  // namespace

Result<CaptureStore> CaptureStore::open(const std::string& folder, uint64_t quota_bytes) {
  struct stat info{};
  if ((mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) || stat(folder.c_str(), &info) != 0)
    return fail_errno("cannot make " + printable(folder));
  if (!S_ISDIR(info.st_mode) || info.st_uid != geteuid() || (info.st_mode & 022) != 0)
    return fail("{} must be a folder that only we can write in; name another with --folder", printable(folder));
  return CaptureStore(folder, quota_bytes);
}

CaptureStore::Storm& CaptureStore::storm(const std::string& kind, uint64_t time_ns) {
  std::erase_if(storms_, [&](const auto& entry) { return elapsed(entry.second.last_ns, time_ns) > kStormNs; });
  Storm& storm = storms_[storms_.size() < kMaxStorms || storms_.contains(kind) ? kind : ""];
  storm.last_ns = time_ns;
  return storm;
}

Result<CaptureStore::NewCapture> CaptureStore::create(uint64_t wanted_bytes) {
  std::map<std::string, uint64_t> captures;  // their names sort by age
  uint64_t used = 0;
  std::error_code unreadable;
  for (const fs::path& path : entries_of(folder_)) {
    if (path.filename().string().starts_with("hang-") && path.extension() == ".xtrace" &&
        fs::is_regular_file(path, unreadable))
      used += captures[path] = fs::file_size(path, unreadable);
  }
  for (const auto& [path, bytes] : captures) {
    const auto is_first = [&, &name = path](const auto& storm) { return storm.second.capture == name; };
    if (used + wanted_bytes > quota_bytes_ && std::ranges::none_of(storms_, is_first) && unlink(path.c_str()) == 0)
      used -= bytes;
  }
  if (used + kLeastRoom > quota_bytes_)
    return fail("the quota is used up by failures that are still recurring; raise --quota");

  const std::string stem = fs::path(folder_) / fmt::format("hang-{:%Y%m%d-%H%M%S}", fmt::gmtime(std::time(nullptr)));
  for (int copy = 0;; ++copy) {
    std::string path = copy == 0 ? stem + ".xtrace" : fmt::format("{}_{:03}.xtrace", stem, copy);
    if (Fd file{::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)})
      return NewCapture{std::move(path), std::move(file), quota_bytes_ - used};
    if (errno != EEXIST) return fail_errno("cannot write " + printable(path));
  }
}

}  // namespace xdna
