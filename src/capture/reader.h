#pragma once

#include "base/fd.h"
#include "base/result.h"
#include "capture/events.h"

namespace xdna {

class CaptureReader {
 public:
  /// Reads the header. `start` is whatever the caller has already read from the file.
  static Result<CaptureReader> open(Fd file, Bytes start = {});

  [[nodiscard]] const pb::Header& header() const { return header_; }

  /// Sends every event before any damage to the sink. Returns what the damage is, or nothing.
  std::string read_events(EventSink& sink);

 private:
  CaptureReader(Fd file, uint64_t offset) : file_(std::move(file)), offset_(offset) {}
  Result<Bytes> read_chunk();
  Result<> send_events(ByteView chunk, EventSink& sink);
  /// Counts an encoded event against what a file of this size may expand to.
  bool admit(ByteView event);

  Fd file_;
  uint64_t offset_, expanded_ = 0;
  bool ended_ = false;
  Bytes scratch_ = Bytes(256 * kKiB, '\0');
  pb::Header header_;
};

}  // namespace xdna
