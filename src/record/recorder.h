#pragma once

#include "capture/writer.h"
#include "record/collector_link.h"
#include "record/decoder.h"
#include "timeline/builder.h"

namespace xdna {

/// Takes the collector's records into the capture file and into a timeline of the run so far.
class Recorder : public EventSink {
 public:
  Recorder(CollectorLink link, Fd file, const pb::Header& header);

  void add(uint64_t time_ns, const pb::Event& event) override;

  /// False when the collector has gone.
  bool receive();
  /// Reads the streams of a context's unfinished jobs, or has the probes do so if its memory is closed to us.
  void save_streams(ContextId context);
  /// Writes out what is pending: at once and to the disk if `urgent`, and else twice a second.
  Result<> flush(bool urgent);

  CollectorLink& link() { return link_; }
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }

 private:
  void save_stream(JobId job, uint32_t index);

  CollectorLink link_;
  CaptureWriter writer_;
  Timeline timeline_;
  TimelineBuilder builder_;
  BlobTable blobs_;
  Decoder decoder_;
  uint64_t flushed_ns_ = 0;
  bool idle_ = false;
};

}  // namespace xdna
