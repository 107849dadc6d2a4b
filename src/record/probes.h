#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "records.h"

namespace xdna {

struct ProbeOptions {
  std::vector<uint32_t> minors;
  uint32_t root_pid = 0;
  rec_streams streams = STREAMS_SAMPLE;
  /// Use kprobes for the ioctl boundary even where trampolines work.
  bool force_kprobes = false;
  bool keep_buffers = false, verbose = false;
};

/// The loaded and attached eBPF programs.
class Probes {
 public:
  /// `on_record` is called from `drain`.
  static Result<Probes> attach(const ProbeOptions& options, std::function<void(ByteView)> on_record);
  Probes(Probes&&) noexcept;
  ~Probes();

  [[nodiscard]] const std::vector<std::string>& attached() const;
  /// Readable when the ring has a backlog.
  [[nodiscard]] int wake_fd() const;
  void drain();
  /// Events that did not fit in the ring, or whose probe could not run, since the start.
  [[nodiscard]] uint64_t lost() const;
  void want(const rec_wanted& request);

 private:
  struct Loaded;
  explicit Probes(std::unique_ptr<Loaded> loaded);
  std::unique_ptr<Loaded> loaded_;
};

}  // namespace xdna
