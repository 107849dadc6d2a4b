#pragma once

#include "capture/events.h"
#include "timeline/builder.h"

namespace xdna {

/// Passes on what of each event may be posted.
class Redactor : public EventSink {
 public:
  Redactor(const pb::Header& header, EventSink& out, bool keep_code)
      : builder_(header, original_), out_(out), keep_code_(keep_code) {}

  static pb::Header redact(pb::Header header);
  void add(uint64_t time_ns, const pb::Event& event) override;

  /// The events as they were.
  Timeline& original() { return original_; }

 private:
  void redact_call(uint64_t time_ns, pb::Call& call);
  [[nodiscard]] Bytes redact_packet(ByteView recorded) const;
  /// A blob is written only when something names it as a stream or as a design, and only if it is one.
  void send_blob(uint64_t time_ns, uint32_t id, bool is_design);

  Timeline original_;
  TimelineBuilder builder_;
  EventSink& out_;
  bool keep_code_;
  std::set<uint32_t> sent_;
  mailbox::Filter mailbox_filter_;
};

}  // namespace xdna
