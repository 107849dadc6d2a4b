#pragma once

#include "record/watchdog.h"

namespace xdna {

struct RecordOptions {
  std::vector<std::string> command;
  std::string output;
  uint64_t stall_ns = kSecond;
  std::string streams = "sample";
  QueryMode query_mode = QueryMode::Contexts;
  bool keep_buffers = false, force_kprobes = false, verbose = false;
  /// Reports are for a program: each is shown in full, and nothing else is.
  bool machine_readable = false;
};

/// Runs the command under the recorder, showing verdicts on standard error. Returns the command's exit status.
Result<int> record_command(const RecordOptions& options, const Analyser& analyser);

}  // namespace xdna
