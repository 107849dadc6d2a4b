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

bool is_capture(const fs::path& path) {
  std::error_code unreadable;
  return path.filename().string().starts_with("hang-") && path.extension() == ".xtrace" &&
         fs::is_regular_file(path, unreadable);
}

std::vector<fs::path> entries_at(const Fd& folder) { return entries_of(fmt::format("/proc/self/fd/{}", folder.get())); }

uint64_t total_of(const std::map<std::string, uint64_t>& sizes) {
  uint64_t total = 0;
  for (const auto& [path, bytes] : sizes) total += bytes;
  return total;
}

struct Folder {
  Fd handle;
  uid_t owner = 0;
};

Result<Folder> make_folder(const std::string& path) {
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) return fail_errno("cannot make " + printable(path));
  Fd handle(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct stat info{};
  const bool ours = fstat(handle.get(), &info) == 0 && (info.st_uid == geteuid() || was_daemon_account(info.st_uid));
  if (!ours || (info.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    return fail("{} must be a folder that only we can write in; name another with --folder", printable(path));
  return Folder{std::move(handle), info.st_uid};
}

}  // namespace

Result<CaptureStore> CaptureStore::open(const std::string& folder, uint64_t quota_bytes, const Account& owner) {
  std::string path = folder;
  Folder made = TRY(make_folder(path));
  const bool shared = made.owner == 0 && !std::ranges::all_of(entries_at(made.handle), is_capture);
  if (made.owner != owner.uid && shared) {
    path = fs::path(folder) / "captures";
    made = TRY(make_folder(path));
  }
  if (made.owner != owner.uid && fchown(made.handle.get(), owner.uid, owner.gid) != 0)
    return fail_errno(fmt::format("cannot give {} to the daemon's account", printable(path)));
  return CaptureStore(path, std::move(made.handle), quota_bytes);
}

bool CaptureStore::remove(const std::string& path) {
  return unlinkat(handle_.get(), fs::path(path).filename().c_str(), 0) == 0;
}

CaptureStore::Storm& CaptureStore::storm(const std::string& kind, uint64_t time_ns) {
  std::erase_if(storms_, [&](const auto& entry) { return elapsed(entry.second.last_ns, time_ns) > kStormNs; });
  Storm& storm = storms_[storms_.size() < kMaxStorms || storms_.contains(kind) ? kind : ""];
  storm.last_ns = time_ns;
  return storm;
}

std::map<std::string, uint64_t> CaptureStore::capture_sizes() const {
  std::map<std::string, uint64_t> captures;
  std::error_code unreadable;
  for (const fs::path& entry : entries_at(handle_)) {
    if (is_capture(entry)) captures[folder_ / entry.filename()] = fs::file_size(entry, unreadable);
  }
  return captures;
}

bool CaptureStore::has_room(uint64_t wanted_bytes) const {
  return total_of(capture_sizes()) + std::max(wanted_bytes, kLeastRoom) <= quota_bytes_;
}

Result<CaptureStore::NewCapture> CaptureStore::create(uint64_t wanted_bytes) {
  const std::map<std::string, uint64_t> captures = capture_sizes();
  uint64_t used = total_of(captures);
  for (const auto& [path, bytes] : captures) {
    const auto is_first = [&, &name = path](const auto& storm) { return storm.second.capture == name; };
    if (used + wanted_bytes > quota_bytes_ && std::ranges::none_of(storms_, is_first) && remove(path)) used -= bytes;
  }
  if (used + kLeastRoom > quota_bytes_)
    return fail("the quota is used up by failures that are still recurring; raise --quota");

  const std::string stem = fmt::format("hang-{:%Y%m%d-%H%M%S}", fmt::gmtime(std::time(nullptr)));
  for (int copy = 0;; ++copy) {
    const std::string name = copy == 0 ? stem + ".xtrace" : fmt::format("{}_{:03}.xtrace", stem, copy);
    std::string path = fs::path(folder_) / name;
    if (Fd file{openat(handle_.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)})
      return NewCapture{std::move(path), std::move(file), quota_bytes_ - used};
    if (errno != EEXIST) return fail_errno("cannot write " + printable(path));
  }
}

}  // namespace xdna
