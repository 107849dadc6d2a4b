#pragma once

#include <string>
#include <utility>

#include "base/result.h"

namespace xdna {

/// A new private folder, removed with its owner.
class TempFolder {
 public:
  static Result<TempFolder> make();
  TempFolder(TempFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~TempFolder();

  [[nodiscard]] std::string path(const std::string& name = "") const { return path_ + "/" + name; }

 private:
  explicit TempFolder(std::string path) : path_(std::move(path)) {}
  std::string path_;
};

}  // namespace xdna
