#pragma once

#include <nlohmann/json.hpp>

#include "support/harness.h"
#include "timeline/timeline.h"

// For tests that run in the lab's guest, as root.
namespace xdna::test {

constexpr const char* kHealthy = "xdna-trace workload attention --timeout 200";
constexpr const char* kMismatched = "xdna-trace workload attention --timeout 200 --kv-heads 16 --built-for kv-heads=8";

/// Whether the driver takes 60 s to time a job out.
bool slow_timeout();

/// What `replay` reports of a capture, on the device.
nlohmann::json replay(const std::string& capture, const std::string& options = "");

/// A command under `xdna-trace record --json`, with the given faults armed. Afterwards the faults are cleared.
class Recorded {
 public:
  explicit Recorded(const std::string& command, const std::string& faults = "", const std::string& options = "");
  Recorded(const Recorded&) = delete;
  Recorded& operator=(const Recorded&) = delete;
  ~Recorded();

  /// The next report that the recorder prints with this verdict.
  nlohmann::json live(const std::string& verdict = "", int seconds = 60);
  /// Ends the command, as Ctrl-C would, and gives what `diagnose` makes of the capture.
  nlohmann::json interrupt();
  /// The same once the command has ended by itself.
  nlohmann::json finish(int expected_status = 0);
  nlohmann::json diagnose();

  [[nodiscard]] Timeline timeline() const;
  [[nodiscard]] std::string capture() const { return folder_.path("run.xtrace"); }
  Process& process() { return *process_; }

 private:
  TempDir folder_;
  std::string faults_;
  std::unique_ptr<Process> process_;
};

}  // namespace xdna::test
