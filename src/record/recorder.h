#pragma once

#include "capture/writer.h"
#include "record/collector_link.h"
#include "record/decoder.h"
#include "timeline/builder.h"

namespace xdna {

/// Takes the collector's records into the capture file and into a timeline of the run so far.
class Recorder : public EventSink {
 public:
  /// With `keep_buffers`, each argument buffer is read when it is first submitted, and again at a stall.
  Recorder(CollectorLink link, Fd file, const pb::Header& header, bool keep_buffers);

  void add(uint64_t time_ns, const pb::Event& event) override;

  /// False when the collector has gone.
  bool receive();
  /// Reads the streams of a context's unfinished jobs, or has the probes do so if its memory is closed to us.
  void save_streams(ContextId context);
  /// With `keep_buffers`, reads again every argument buffer of the job's context.
  void save_buffers(JobId job);
  [[nodiscard]] uint64_t unread_buffers() const { return unread_buffers_; }
  /// Writes out what is pending: at once and to the disk if `urgent`, and else twice a second.
  Result<> flush(bool urgent);

  CollectorLink& link() { return link_; }
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }

 private:
  void save_stream(JobId job, uint32_t index);
  void note_arguments(const pb::Submit& submit);
  void save_buffer(const Job& job, size_t index);

  CollectorLink link_;
  CaptureWriter writer_;
  Timeline timeline_;
  TimelineBuilder builder_;
  BlobTable blobs_;
  Decoder decoder_;
  uint64_t flushed_ns_ = 0, unread_buffers_ = 0;
  bool idle_ = false, keep_buffers_;
  /// The argument buffers that each context has used, as indices into its client's.
  std::map<ContextId, std::set<size_t>> arguments_;
};

}  // namespace xdna
