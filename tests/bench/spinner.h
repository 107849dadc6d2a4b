#pragma once

#include <sched.h>

#include <thread>

#include "base/clock.h"

namespace xdna::bench {

/// Takes the guest's one CPU whenever nothing else wants it, and counts its own instructions. The rest of the clock
/// is then everything else that ran, interrupts and kernel workers included.
class Spinner {
 public:
  Spinner() : thread_([this] { spin(); }) {}
  ~Spinner() { stop_ = true; }

  [[nodiscard]] uint64_t busy_ns() const { return now_ns() - turns_ * kTurnInstructions; }

 private:
  static constexpr uint64_t kTurnInstructions = 16;

  void spin() {
    const sched_param none{};
    sched_setscheduler(0, SCHED_IDLE, &none);
    asm volatile("1: .rept %c2; nop; .endr; incq %0; cmpb $0, %1; je 1b"
                 : "+m"(turns_)
                 : "m"(stop_), "i"(kTurnInstructions - 3));
  }

  volatile uint64_t turns_ = 0;
  volatile bool stop_ = false;
  std::jthread thread_;
};

}  // namespace xdna::bench
