#pragma once

#include <map>

#include "base/fd.h"
#include "base/hash.h"
#include "base/result.h"
#include "capture/capture.pb.h"

namespace xdna {

/// Takes events in the order in which they were recorded.
class EventSink {
 public:
  virtual ~EventSink() = default;
  virtual void add(uint64_t time_ns, const pb::Event& event) = 0;
};

/// Gives each distinct stream or PDI an id, and sends it to the sink the first time.
class BlobTable {
 public:
  uint32_t intern(uint64_t time_ns, ByteView data, EventSink& sink);

  struct BufferPlace {
    uint32_t client, handle;
    uint64_t offset;
  };
  /// Records what part of a buffer holds.
  void add_contents(uint64_t time_ns, BufferPlace place, ByteView data, EventSink& sink);

 private:
  std::map<Hash, uint32_t> ids_;
};

/// Writes a capture as it goes. Whatever has been flushed opens, even if the writer is then killed.
class CaptureWriter : public EventSink {
 public:
  CaptureWriter(Fd file, pb::Header header);

  void add(uint64_t time_ns, const pb::Event& event) override;

  /// Writes what has been added. After one failure nothing more is written, and every call reports it.
  Result<> flush();
  /// Also waits for the disk, since a hang may end in a reboot.
  Result<> sync();

 private:
  void write_chunk(ByteView chunk);

  Fd file_;
  Bytes events_;
  uint64_t first_ns_ = 0, last_ns_ = 0;
  Result<> status_;
};

}  // namespace xdna
