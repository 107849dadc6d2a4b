#pragma once

#include <functional>

#include "capture/events.h"
#include "timeline/timeline.h"

namespace xdna {

/// The flight recorder's events, packed. Their blobs are held by the timeline that is built from them.
class History : public EventSink {
 public:
  void add(uint64_t time_ns, const pb::Event& event) override;

  void each(const std::function<void(uint64_t, const pb::Event&)>& visit) const;
  [[nodiscard]] size_t bytes() const { return packed_.size(); }
  /// The blobs that the events name.
  [[nodiscard]] std::set<uint32_t> blobs() const;

  /// About how much memory the events take, with their blobs and their timeline.
  [[nodiscard]] uint64_t memory_bytes(const Timeline& timeline) const;
  /// The earliest time from which on the events take no more memory than this.
  [[nodiscard]] uint64_t start_of_last(const Timeline& timeline, uint64_t budget) const;

  /// Sends a capture's events: the given blobs, and then these.
  void write(const Timeline& timeline, const std::set<uint32_t>& blobs, EventSink& sink) const;

 private:
  /// For each event a u64 time, a u32 length and its encoding.
  Bytes packed_;
};

/// The blobs that an event names.
std::vector<uint32_t> blobs_of(const pb::Event& event);

}  // namespace xdna
