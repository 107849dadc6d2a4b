#pragma once

#include <map>

#include "capture/writer.h"
#include "records.h"

namespace xdna {

/// Turns the probes' records into the capture's events.
class Decoder {
 public:
  /// `clock_gap_ns` is boot time less monotonic time, which waits give their deadlines in.
  Decoder(EventSink& sink, BlobTable& blobs, uint64_t clock_gap_ns)
      : sink_(sink), blobs_(blobs), clock_gap_ns_(clock_gap_ns) {}

  void decode(ByteView record);

  /// Reserves a slot for a stream that the probes will be asked to read.
  uint32_t expect_late_stream(const pb::LateStream& stream);

 private:
  struct Copy {
    Bytes bytes;
    uint32_t total = 0;
  };
  /// What a thread has sent ahead of its next call or return.
  struct Thread {
    std::map<std::pair<uint16_t, uint32_t>, Copy> copies;  // by kind and tag
    uint32_t pushed_to = 0;

    [[nodiscard]] ByteView copy(rec_data_kind kind, uint32_t tag = 0) const;
  };

  void add_data(const rec_data& piece, ByteView bytes);
  void decode_call(const rec_ioctl& record, pb::Call& call);
  void decode_submit(const Thread& thread, uint64_t time_ns, pb::Submit& submit);
  void decode_wait(const rec_ioctl& record, const Thread& thread, pb::Wait& wait) const;
  void decode_return(const rec_ioctl& record, pb::Return& returned);
  bool decode_marker(const rec_marker& record, pb::Event& event);
  uint32_t intern(uint64_t time_ns, ByteView bytes);

  EventSink& sink_;
  BlobTable& blobs_;
  uint64_t clock_gap_ns_;
  std::map<uint32_t, Thread> threads_;
  std::map<std::pair<uint32_t, std::string>, uint32_t> queues_;
  std::map<uint32_t, pb::LateStream> late_streams_;  // by slot
  uint32_t next_slot_ = 0;
};

}  // namespace xdna
