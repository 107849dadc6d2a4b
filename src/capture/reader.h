#pragma once

#include "base/fd.h"
#include "base/result.h"
#include "capture/writer.h"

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
  /// False at the end of the file.
  Result<bool> read_chunk(pb::Chunk& chunk);

  Fd file_;
  uint64_t offset_;
  pb::Header header_;
};

}  // namespace xdna
