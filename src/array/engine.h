#pragma once

#include "array/payload.h"
#include "array/state.h"

namespace xdna {

/// The steps that one run may take. FastFlowLM's largest takes under a million.
constexpr uint64_t kMaxSteps = 10'000'000;

/// Moves the DMA channels, without time. A channel moves only when something waits for it, so that
/// endless rings between cores, which could turn for ever, turn no more than is needed.
class DmaEngine {
 public:
  /// With `host`, the engine moves real bytes; without, it counts them.
  DmaEngine(ArrayState& state, uint32_t buffering_bytes, HostMemory* host)
      : state_(state), buffering_bytes_(buffering_bytes), host_(host) {}

  /// Fetches the first descriptor of a task that was pushed onto an idle channel.
  void start(Channel& channel) { fetch(channel); }
  /// Moves the channel, or something that it waits for, by one step. False if nothing can move.
  bool advance(Channel& channel);
  /// Runs the channel's finite tasks as far as they go.
  void settle(Channel& channel);
  void settle_all();
  /// Also lets rings take what is on its way to them, as they do between runs.
  void come_to_rest();

  /// The channels whose progress could let this one move.
  std::vector<uint16_t> blockers(Channel& channel);

  [[nodiscard]] uint64_t steps() const { return steps_; }
  [[nodiscard]] bool exhausted() const { return steps_ >= kMaxSteps; }
  [[nodiscard]] bool exact() const { return exact_; }

 private:
  template <typename Visit>
  bool any_blocker(Channel& channel, Visit visit);
  bool search(Channel& channel);
  bool step(Channel& channel);
  void fetch(Channel& channel);
  bool acquire(Channel& channel);
  bool send(Channel& sender);
  bool receive(Channel& receiver);
  bool move_bytes(Channel& channel, uint64_t bytes, std::span<char> data);
  void finish_descriptor(Channel& channel);
  [[nodiscard]] uint64_t room(const Channel& receiver) const;
  bool sends_to(Channel& sender, const Channel& receiver);

  ArrayState& state_;
  uint32_t buffering_bytes_;
  HostMemory* host_;
  uint64_t steps_ = 0;
  bool exact_ = true;
};

}  // namespace xdna
