#pragma once

#include <map>

#include "capture/events.h"
#include "records.h"

namespace xdna {

/// Turns the probes' records into the capture's events.
class Decoder {
 public:
  Decoder(EventSink& sink, BlobTable& blobs) : sink_(sink), blobs_(blobs) {}

  /// Boot time less monotonic time, which waits give their deadlines in. It grows while the machine sleeps.
  void set_clock_gap(uint64_t gap_ns) { clock_gap_ns_ = gap_ns; }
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
  void decode_submit(const Thread& thread, const rec_header& header, pb::Submit& submit);
  void decode_wait(const rec_ioctl& record, const Thread& thread, pb::Wait& wait) const;
  void decode_return(const rec_ioctl& record, pb::Return& returned);
  uint32_t queue_of(const rec_marker& record);
  bool decode_marker(const rec_marker& record, pb::Event& event);
  uint32_t intern(uint64_t time_ns, uint32_t client, ByteView bytes);

  EventSink& sink_;
  BlobTable& blobs_;
  uint64_t clock_gap_ns_ = 0;
  std::map<uint32_t, uint32_t> owners_;  // the uid of each open client
  std::map<uint32_t, Thread> threads_;
  struct Queue {
    uint32_t id = 0;
    uint64_t used_ns = 0;
  };
  std::map<std::pair<uint32_t, std::string>, Queue> queues_;
  std::map<uint32_t, pb::LateStream> late_streams_;  // by slot
  uint32_t next_slot_ = 0, last_queue_ = 0, decoded_ = 0;
  google::protobuf::Arena arena_;
};

}  // namespace xdna
