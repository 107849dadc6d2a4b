#pragma once

#include "vnpu/board.h"
#include "vnpu/faults.h"
#include "vnpu/partition.h"

namespace xdna {

/// Answers the driver's mailbox messages, as far as the driver's source shows what real firmware answers.
class Firmware {
 public:
  Firmware(Board& board, GuestMemory& memory, Monitor& monitor, Faults faults)
      : board_(board), memory_(memory), monitor_(monitor), faults_(std::move(faults)) {}

  /// Runs until the board stops.
  Result<> run();

 private:
  using Clock = std::chrono::steady_clock;

  struct Context {
    Partition partition;
    std::deque<Board::Request> queue{};
    /// Set once the context can go no further.
    std::optional<Partition::Execution> stuck{};
    uint32_t fatal_type = 0;
    /// The request at the front of the queue is a slow command, which may start at this time.
    std::optional<Clock::time_point> resume_at{};
    Clock::duration delay{};
    /// It was there when faults were last armed, and gets none of them.
    bool spared = false;
  };

  void manage(const Board::Request& request);
  Bytes create_context(ByteView body);
  Bytes report_health(ByteView body);
  Bytes report_array_status(ByteView body);
  /// The op that a context is at, and its array's status.
  static std::pair<std::optional<uint32_t>, Bytes> position_of(Context& context);
  void arm(std::string_view spec);
  /// Whether another context holds the array.
  [[nodiscard]] bool is_kept_waiting(const Context& context) const;
  void work(Context& context);
  void execute(Context& context, const Board::Request& request, std::optional<FaultKind> fault);

  Board& board_;
  GuestMemory& memory_;
  Monitor& monitor_;
  Faults faults_;
  std::map<uint32_t, Context> contexts_;  // by id, which is also the channel
  uint32_t last_context_ = 0;
  bool dead_ = false;
};

}  // namespace xdna
