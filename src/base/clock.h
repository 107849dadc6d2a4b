#pragma once

#include <cstdint>
#include <ctime>
#include <functional>

namespace xdna {

constexpr uint64_t kMillisecond = 1'000'000;
constexpr uint64_t kSecond = 1000 * kMillisecond;

/// Nanoseconds on a clock. Captures are stamped in boot time, which goes on through a suspend.
inline uint64_t now_ns(clockid_t clock = CLOCK_BOOTTIME) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<uint64_t>(time.tv_sec) * kSecond + static_cast<uint64_t>(time.tv_nsec);
}

/// Boot time, or what a test puts in its place.
using Clock = std::function<uint64_t()>;
inline uint64_t boot_clock() { return now_ns(); }

/// `end - start`, or zero where events raced and came out of order.
constexpr uint64_t elapsed(uint64_t start, uint64_t end) { return end > start ? end - start : 0; }

}  // namespace xdna
