#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "records.h"

namespace xdna {

struct SourceOptions {
  /// This process and its descendants are followed; 0 is every process.
  uint32_t root_pid = 0;
  rec_streams streams = STREAMS_SAMPLE;
  /// Use kprobes for the ioctl boundary even where trampolines work.
  bool force_kprobes = false;
  /// The driver's tracepoints keep it from being unloaded. Let go of them while nothing else does.
  bool release_idle_driver = false;
  bool keep_buffers = false, verbose = false;
};

/// In the order of rec_streams.
inline constexpr std::array kStreamModes{"sample", "all", "none"};

using OnRecord = std::function<void(ByteView)>;

/// Where a collector's records come from: the probes, or the preloaded library.
class Source {
 public:
  virtual ~Source() = default;

  /// Readable when there is a backlog. Negative for a source that must always be polled.
  [[nodiscard]] virtual int wake_fd() const = 0;
  /// Passes on what has been recorded. With `then_sleep`, the next record makes `wake_fd` readable.
  /// False once the driver that it watched has been unloaded.
  virtual bool drain(const OnRecord& on_record, bool then_sleep) = 0;
  /// Events that were dropped, since the start.
  [[nodiscard]] virtual uint64_t lost() const = 0;
  virtual void want(const rec_wanted& request) = 0;
  /// A rec_thread and its kernel stack, as far as they can be had.
  virtual Bytes read_thread(uint32_t tid) = 0;
};

/// A record that the collector makes itself.
inline Bytes make_record(rec_kind kind, uint64_t time_ns, ByteView payload, uint16_t flags = 0, uint32_t client = 0) {
  const rec_header header{
      static_cast<uint16_t>(kind), flags, low_word(sizeof header + payload.size()), time_ns, 0, 0, client, 0};
  return Bytes(bytes_of(header)).append(payload);
}

}  // namespace xdna
