#pragma once

#include <xxhash.h>

#include <array>

#include "base/bytes.h"

namespace xdna {

/// XXH3-128. It identifies content; it is no defence against a forger.
using Hash = std::array<uint64_t, 2>;

inline Hash hash_of(ByteView data) {
  const XXH128_hash_t hash = XXH3_128bits(data.data(), data.size());
  return {hash.high64, hash.low64};
}

}  // namespace xdna
