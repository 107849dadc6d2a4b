#pragma once

#include <sys/signalfd.h>

#include "capture/writer.h"
#include "record/watchdog.h"

namespace xdna {

struct RecordOptions {
  SourceOptions source;
  Analyser analyser;
  std::string output, coredump;
  uint64_t stall_ns = kSecond;
  QueryMode query_mode = QueryMode::Contexts;
  /// Reports are for a program: each is shown in full, and nothing else is.
  bool machine_readable = false;
};

/// The header of a capture that begins now.
pb::Header make_header(const RecordOptions& options, uint32_t minor, const CollectorLink& link,
                       const std::string& program);

/// A line from us on standard error, which a traced command may have put in raw mode.
void notice(std::string_view text);

/// One run of `record`: events go to a file, and verdicts to standard error.
class Session {
 public:
  Session(const RecordOptions& options, CollectorLink link, Fd file, const pb::Header& header);

  /// Waits up to a second for something to do, and does it. Gives the signal that came, if any.
  std::optional<signalfd_siginfo> serve(int signals);
  /// Closes the capture and shows the verdict after `lead`. Gives what `diagnose` would exit with.
  int finish(std::optional<int> exit_status, std::string_view lead);

  /// A notice that is only for people.
  void say(std::string_view text) const;
  [[nodiscard]] bool collecting() const { return collecting_; }
  Recorder& recorder() { return recorder_; }
  [[nodiscard]] const Watchdog& watchdog() const { return watchdog_; }

 private:
  void note(const Result<>& written);

  const RecordOptions& options_;
  CaptureWriter writer_;
  Recorder recorder_;
  Watchdog watchdog_;
  bool collecting_ = true, write_failed_ = false;
};

}  // namespace xdna
