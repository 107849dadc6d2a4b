#pragma once

#include "capture/events.h"
#include "record/collector_link.h"
#include "record/decoder.h"
#include "timeline/builder.h"

namespace xdna {

/// Takes the collector's records into a sink, such as the capture file, and into a timeline of the run so far.
class Recorder : public EventSink {
 public:
  /// With `keep_buffers`, each argument buffer is read when it is first submitted, and again at a stall.
  Recorder(CollectorLink link, EventSink& sink, const pb::Header& header, bool keep_buffers);

  void add(uint64_t time_ns, const pb::Event& event) override;

  /// False when the collector has gone.
  bool receive();
  /// Reads the streams of a context's unfinished jobs, or has the probes do so if its memory is closed to us.
  void save_streams(ContextId context);
  /// With `keep_buffers`, reads again every argument buffer of the job's context.
  void save_buffers(JobId job);
  [[nodiscard]] uint64_t unread_buffers() const { return unread_buffers_; }
  /// The collector's answers to requests for threads, since the last call.
  std::vector<Bytes> take_threads() { return std::exchange(threads_, {}); }
  /// Starts the timeline afresh, from the events that `fill` gives it and with only these blobs.
  void restart(const std::set<uint32_t>& blobs, const std::function<void(EventSink&)>& fill);
  /// Has the collector send what it still has, and ends the events in good order.
  void finish(std::optional<int> exit_status);

  [[nodiscard]] const pb::Header& header() const { return header_; }
  CollectorLink& link() { return link_; }
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }

 private:
  void save_stream(JobId job, uint32_t index);
  void note_arguments(const pb::Submit& submit);
  void save_buffer(const Job& job, size_t index);

  CollectorLink link_;
  EventSink& sink_;
  pb::Header header_;
  Timeline timeline_;
  std::unique_ptr<TimelineBuilder> builder_;
  std::vector<Bytes> threads_;
  BlobTable blobs_;
  Decoder decoder_;
  uint64_t unread_buffers_ = 0;
  bool idle_ = false, keep_buffers_;
  /// The argument buffers that each context has used, as indices into its client's.
  std::map<ContextId, std::set<size_t>> arguments_;
};

}  // namespace xdna
