#include "formats/txn.h"

namespace xdna {
namespace {

constexpr uint32_t kHeaderBytes = 16;

enum Code : uint8_t {
  kWrite = 0,
  kBlockWrite = 1,
  kMaskWrite = 3,
  kMaskPoll = 4,
  kNoop = 5,
  kPreempt = 6,
  kMaskPollBusy = 7,
  kTokenWait = 0x80,
  kPatch = 0x81,
  kReadRegisters = 0x82,
  kRecordTimer = 0x83,
};

struct Extent {
  uint32_t size;     // as the op states it
  uint32_t minimum;  // what its fields need; 0 if the op's layout is unknown
};

Extent extent_of(ByteView op, bool compact) {
  switch (u8(op, 0)) {
    case kWrite: return compact ? Extent{12, 12} : Extent{u32(op, 20), 24};
    case kBlockWrite: return compact ? Extent{u32(op, 8), 12} : Extent{u32(op, 12), 16};
    case kMaskWrite:
    case kMaskPoll:
    case kMaskPollBusy: return compact ? Extent{16, 16} : Extent{u32(op, 24), 28};
    case kNoop:
    case kPreempt: return {4, 4};
    case kTokenWait: return {u32(op, 4), 16};
    case kPatch: return {u32(op, 4), compact ? 24U : 48U};
    default: return u8(op, 0) >= kTokenWait ? Extent{u32(op, 4), 8} : Extent{0, 0};
  }
}

Op decode(ByteView bytes, bool compact) {
  Op op{.code = u8(bytes, 0), .address = u32(bytes, compact ? 4 : 8), .raw = bytes};
  const uint32_t value_at = compact ? 8 : 16;
  switch (op.code) {
    case kMaskPoll:
    case kMaskPollBusy:
    case kMaskWrite: op.mask = u32(bytes, value_at + 4); [[fallthrough]];
    case kWrite:
      op.kind = op.code == kWrite || op.code == kMaskWrite ? OpKind::Write : OpKind::Poll;
      op.value = u32(bytes, value_at);
      break;
    case kBlockWrite:
      op.kind = OpKind::BlockWrite;
      op.data = slice(bytes, compact ? 12 : 16);
      break;
    case kTokenWait:
      op.kind = OpKind::TokenWait;
      op.channel = {
          {u8(bytes, 10), u8(bytes, 9)}, u8(bytes, 8) == 0 ? Direction::S2mm : Direction::Mm2s, u8(bytes, 15)};
      op.rows = u8(bytes, 13);
      op.columns = u8(bytes, 14);
      break;
    case kPatch:
      op.kind = OpKind::Patch;
      op.address = u32(bytes, compact ? 8 : 24);
      op.argument = compact ? u8(bytes, 12) : u32(bytes, 32);
      op.argument_offset = u64(bytes, compact ? 16 : 40);
      break;
    case kNoop:
    case kPreempt:
    case kReadRegisters:
    case kRecordTimer: op.kind = OpKind::NoEffect; break;
    default: break;
  }
  return op;
}

}  // namespace

bool looks_like_txn(ByteView bytes) {
  const uint16_t version = u16(bytes, 0);
  return bytes.size() >= kHeaderBytes && (version == 0x0100 || version == 0x0001) && u8(bytes, 3) != 0 &&
         u32(bytes, 12) >= kHeaderBytes;
}

Result<Txn> parse_txn(ByteView bytes) {
  if (!looks_like_txn(bytes)) return fail("not a TXN instruction stream: it has no version 0.1 or 1.0 header");
  const uint32_t total = u32(bytes, 12);
  if (total > kMaxStreamBytes) {
    return fail("the stream's header claims {} bytes, over the limit of {} MiB", total, kMaxStreamBytes / kMiB);
  }
  if (total > bytes.size()) return fail("the stream is cut short: {} of {} bytes; copy it again", bytes.size(), total);
  bytes = bytes.substr(0, total);

  Txn txn{u8(bytes, 0), u8(bytes, 1), u8(bytes, 2), {}, bytes};
  const uint32_t count = u32(bytes, 8);
  txn.ops.reserve(std::min(count, total / 24));
  for (size_t at = kHeaderBytes; txn.ops.size() < count;) {
    if (at >= total) return fail("the stream ends after {} of the {} ops in its header", txn.ops.size(), count);
    const auto [size, minimum] = extent_of(bytes.substr(at), txn.major == 1);
    if (minimum == 0) {
      txn.ops.push_back({.code = u8(bytes, at), .raw = bytes.substr(at)});
      break;
    }
    if (size < minimum || size % 4 != 0 || !holds(bytes, at, size)) {
      return fail("the stream is damaged: op {} at byte {} claims {} bytes", txn.ops.size(), at, size);
    }
    txn.ops.push_back(decode(bytes.substr(at, size), txn.major == 1));
    at += size;
  }
  return txn;
}

size_t uncounted_bytes(const Txn& txn) {
  size_t end = kHeaderBytes;
  for (const Op& op : txn.ops) end += op.raw.size();
  return txn.raw.find_first_not_of('\0', end) != ByteView::npos ? txn.raw.size() - end : 0;
}

Bytes with_ops(const Txn& txn, const std::vector<size_t>& kept) {
  Bytes bytes(txn.raw.substr(0, kHeaderBytes));
  for (const size_t index : kept) bytes += txn.ops.at(index).raw;
  put(bytes, 8, pack_words({low_word(kept.size()), low_word(bytes.size())}));
  return bytes;
}

void TxnWriter::add(ByteView op) {
  body_ += op;
  ++count_;
}

void TxnWriter::write(uint32_t address, uint32_t value) { add(pack_words({kWrite, 0, address, 0, value, 24})); }

void TxnWriter::mask_write(uint32_t address, uint32_t mask, uint32_t value) {
  add(pack_words({kMaskWrite, 0, address, 0, value, mask, 28}));
}

void TxnWriter::block_write(uint32_t address, ByteView data) {
  add(pack_words({kBlockWrite, 0, address, low_word(16 + data.size())}).append(data));
}

void TxnWriter::poll(uint32_t address, uint32_t mask, uint32_t value) {
  add(pack_words({kMaskPoll, 0, address, 0, value, mask, 28}));
}

void TxnWriter::patch(uint32_t address, uint32_t argument, uint64_t offset) {
  add(pack_words({kPatch, 48, 0, 0, 0, 0, address, 0, argument, 0, low_word(offset), high_word(offset)}));
}

void TxnWriter::wait_for_token(ChannelId channel) {
  const uint32_t target =
      uint32_t{channel.tile.column} << 16 | uint32_t{channel.tile.row} << 8 | static_cast<uint32_t>(channel.direction);
  add(pack_words({kTokenWait, 16, target, uint32_t{channel.index} << 24 | 1U << 16 | 1U << 8}));
}

Bytes TxnWriter::finish(uint8_t generation, uint8_t columns) const {
  // Version 0.1, the generation and 6 rows; then the columns and 1 row of memory tiles.
  const Bytes array = pack_words({0x06000100 | uint32_t{generation} << 16, 0x0100U | columns});
  return array + pack_words({count_, low_word(kHeaderBytes + body_.size())}) + body_;
}

}  // namespace xdna
