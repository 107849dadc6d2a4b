#pragma once

#include "base/bytes.h"
#include "base/result.h"

// An .xtrace file is a run of zstd frames. Ours are skippable ones, so `zstd -d` yields the chunks.
namespace xdna {

/// The version that we write, and the newest that we read.
constexpr uint32_t kFormatVersion = 1;

constexpr size_t kMaxChunkBytes = 32 * kMiB;

struct FilePrefix {
  uint32_t magic = 0x184D2A50;
  uint32_t size = 16;
  uint64_t signature = 0x454341525458;  // "XTRACE"
  uint32_t version = kFormatVersion;
  uint32_t oldest_reader = 1;
};

struct ChunkPrefix {
  uint32_t magic = 0x184D2A51;
  uint32_t size = 24;
  uint64_t frame_bytes = 0;
  uint64_t first_ns = 0;
  uint64_t last_ns = 0;
};

bool looks_like_capture(ByteView bytes);

/// One checksummed zstd frame.
Bytes compress(ByteView data);
Result<Bytes> decompress(ByteView frame, size_t limit);

}  // namespace xdna
