#pragma once

#include <map>
#include <string>

#include "base/clock.h"
#include "base/fd.h"
#include "base/result.h"
#include "record/identity.h"

namespace xdna {

/// The daemon's folder of captures. It stays within a quota, and of a storm it keeps the first failure.
class CaptureStore {
 public:
  /// A failure that comes this soon after the last of its kind is part of the same storm.
  static constexpr uint64_t kStormNs = 600 * kSecond;

  /// Makes the folder if it is missing, and gives it to `owner`. Refuses one that another user could write in.
  /// A folder that holds other files is not given away: the captures go into a new one inside it.
  static Result<CaptureStore> open(const std::string& folder, uint64_t quota_bytes, const Account& owner);
  [[nodiscard]] const std::string& folder() const { return folder_; }

  struct Storm {
    /// The first failure's capture; empty if it could not be written.
    std::string capture;
    uint64_t last_ns = 0, failures = 0;
  };
  /// The storm that a failure of this kind would be part of. It has no failures if there is none.
  Storm& storm(const std::string& kind, uint64_t time_ns);

  struct NewCapture {
    std::string path;
    Fd file;
    uint64_t room = 0;
  };
  /// Whether `create` would delete nothing.
  [[nodiscard]] bool has_room(uint64_t wanted_bytes) const;
  /// Deletes the oldest captures, but for those of storms that are still going on, until there is room for another.
  Result<NewCapture> create(uint64_t wanted_bytes);
  /// Deletes a capture that `create` made.
  bool remove(const std::string& path);

 private:
  CaptureStore(std::string folder, Fd handle, uint64_t quota_bytes)
      : folder_(std::move(folder)), handle_(std::move(handle)), quota_bytes_(quota_bytes) {}

  /// By path, which sorts by age.
  [[nodiscard]] std::map<std::string, uint64_t> capture_sizes() const;

  /// All work goes through the handle, since the daemon's account may not be able to reach the folder by its path.
  std::string folder_;
  Fd handle_;
  uint64_t quota_bytes_;
  std::map<std::string, Storm> storms_;
};

}  // namespace xdna
