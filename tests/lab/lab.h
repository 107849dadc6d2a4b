#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "support/harness.h"
#include "timeline/timeline.h"

// For tests that run in the lab's guest, as root.
namespace xdna::test {

constexpr const char* kHealthy = "xdna-trace workload attention --timeout 200";
constexpr const char* kMismatched = "xdna-trace workload attention --timeout 200 --kv-heads 16 --built-for kv-heads=8";

/// Whether the driver takes 60 s to time a job out.
bool slow_timeout();

/// Goes before a command to run it as the guest's ordinary user.
constexpr const char* kAsUser = "setpriv --reuid user --regid user --init-groups";

/// For the rest of the boot. Linux 6.18 crashes if it suspends a device whose firmware has died, and takes the test
/// along.
void keep_device_awake();

/// What a command prints as JSON.
nlohmann::json json_of(const std::string& command);

/// Polls until it holds, and fails after `seconds`.
void eventually(const std::function<bool()>& holds, int seconds = 30);

/// The pid in a scenario client's "next" line, once it has printed it.
pid_t await_next(Process& process, int seconds = 60);

/// What `replay` reports of a capture, on the device.
nlohmann::json replay(const std::string& capture, const std::string& options = "");

/// A command under `PREFIX xdna-trace record --json`, with the given faults armed. Afterwards the faults are cleared.
class Recorded {
 public:
  explicit Recorded(const std::string& command, const std::string& faults = "", const std::string& options = "",
                    const std::string& prefix = "");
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
