#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

namespace xdna {

static_assert(std::endian::native == std::endian::little, "every format here is little-endian");

/// Binary data is held in strings, as protobuf holds it.
using Bytes = std::string;
using ByteView = std::string_view;

constexpr bool holds(ByteView bytes, uint64_t offset, uint64_t size) {
  return offset <= bytes.size() && size <= bytes.size() - offset;
}

/// The part of [offset, offset + size) that exists.
constexpr ByteView slice(ByteView bytes, uint64_t offset, uint64_t size = ByteView::npos) {
  return offset < bytes.size() ? bytes.substr(offset, size) : ByteView{};
}

template <typename T>
[[gnu::cold, gnu::noinline]] T load_cut_short(ByteView bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

/// Reads a value; bytes past the end read as zero. Check `holds` first where that matters.
template <typename T>
  requires std::is_trivially_copyable_v<T>
[[gnu::always_inline]] inline T load(ByteView bytes, uint64_t offset = 0) {
  if (!holds(bytes, offset, sizeof(T))) return load_cut_short<T>(slice(bytes, offset));
  T value{};
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

inline uint8_t u8(ByteView bytes, uint64_t offset) { return load<uint8_t>(bytes, offset); }
inline uint16_t u16(ByteView bytes, uint64_t offset) { return load<uint16_t>(bytes, offset); }
inline uint32_t u32(ByteView bytes, uint64_t offset) { return load<uint32_t>(bytes, offset); }
inline uint64_t u64(ByteView bytes, uint64_t offset) { return load<uint64_t>(bytes, offset); }

template <typename T>
  requires std::has_unique_object_representations_v<T>
ByteView bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Overwrites at `offset`, growing the buffer with zeros if needed.
inline void put(Bytes& bytes, size_t offset, ByteView data) {
  bytes.resize(std::max(bytes.size(), offset + data.size()));
  bytes.replace(offset, data.size(), data);
}

template <typename T>
void store(Bytes& bytes, size_t offset, std::type_identity_t<T> value) {
  put(bytes, offset, bytes_of(value));
}

inline Bytes pack_words(std::initializer_list<uint32_t> words) {
  return {reinterpret_cast<const char*>(words.begin()), words.size() * sizeof(uint32_t)};
}

/// A fixed-size text field, up to its first NUL.
constexpr ByteView until_nul(ByteView field) { return field.substr(0, field.find('\0')); }

/// Bits high..low of a word, numbered as hardware manuals do.
constexpr uint32_t bits(uint32_t word, unsigned high, unsigned low) {
  return (word >> low) & (0xFFFFFFFFU >> (31 - high + low));
}
constexpr bool bit(uint32_t word, unsigned index) { return bits(word, index, index) != 0; }

constexpr uint32_t low_word(uint64_t value) { return static_cast<uint32_t>(value); }
constexpr uint32_t high_word(uint64_t value) { return static_cast<uint32_t>(value >> 32); }

constexpr uint64_t divide_up(uint64_t value, uint64_t step) { return (value + step - 1) / step; }
constexpr uint64_t round_up(uint64_t value, uint64_t step) { return divide_up(value, step) * step; }

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;

}  // namespace xdna
