#pragma once

#include <optional>

namespace xdna {

/// An optional unsigned number or id that takes no more room than its value: all ones stands for none.
/// For the structures that a capture has millions of.
template <typename T>
class SmallOptional {
 public:
  constexpr SmallOptional() = default;
  constexpr SmallOptional(std::nullopt_t /*none*/) {}
  constexpr SmallOptional(T value) : value_(value) {}
  constexpr SmallOptional(std::optional<T> value) : value_(value.value_or(kNone)) {}

  constexpr explicit operator bool() const { return value_ != kNone; }
  constexpr T operator*() const { return value_; }
  [[nodiscard]] constexpr T value_or(T other) const { return *this ? value_ : other; }
  [[nodiscard]] constexpr std::optional<T> get() const { return *this ? std::optional(value_) : std::nullopt; }

  friend constexpr bool operator==(SmallOptional a, SmallOptional b) = default;
  friend constexpr auto operator<=>(SmallOptional a, SmallOptional b) { return a.get() <=> b.get(); }

 private:
  static constexpr T kNone = static_cast<T>(-1);
  T value_ = kNone;
};

}  // namespace xdna
