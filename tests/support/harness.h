#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/result.h"
#include "base/temp_folder.h"

namespace xdna::test {

/// The value of a result that must have one.
template <typename T>
T must(Result<T> result) {
  if (!result) FAIL(result.error().message);
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

template <typename T>
T must(std::optional<T> value) {
  if (!value) throw std::logic_error("a value is missing");
  return *std::move(value);
}

/// The message of a result that must have failed.
template <typename T>
std::string error_of(const Result<T>& result) {
  REQUIRE_FALSE(result.has_value());
  return result.error().message;
}

#define CHECK_CONTAINS(text, part) CHECK_THAT(std::string(text), Catch::Matchers::ContainsSubstring(part))

/// A new folder that is removed afterwards.
class TempDir : public TempFolder {
 public:
  TempDir() : TempFolder(must(TempFolder::make())) {}
  /// Writes a file, making its folders, and returns its path.
  [[nodiscard]] std::string write(const std::string& name, ByteView data) const;
};

Bytes contents(const std::string& path);

/// A shell command in a process group of its own, with its output and errors on one pipe.
class Process {
 public:
  explicit Process(const std::string& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Reads up to the end of the first line that contains `text`, and returns that line. Fails after `seconds`.
  std::string await(const std::string& text, int seconds = 60);
  void signal(int number) const;
  /// Reads to the end, and returns the exit status.
  int finish(int seconds = 600);
  [[nodiscard]] const std::string& output() const { return output_; }

 private:
  bool read_more(uint64_t deadline_ns);

  pid_t pid_ = 0;
  bool reaped_ = false;
  Fd pipe_;
  std::string output_;
  size_t searched_ = 0;
};

struct Finished {
  int status = 0;
  std::string output;
};
/// Runs a shell command with the build folder on PATH.
Finished shell(const std::string& command);

// These skip the test, saying why, where what they name is absent.
std::string shared_path(const std::string& name);
std::string corpus_path(const std::string& name);
void need_program(const std::string& name);

}  // namespace xdna::test
