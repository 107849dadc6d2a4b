#include "capture/reader.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/terminal.h"
#include "capture/container.h"

namespace xdna {
namespace {

/// Blobs aside, which are compressed already. A real capture expands under 20 times, and has no event over 64 KiB.
constexpr uint64_t kMaxExpansion = 256, kFreeBytes = 2 * kMiB, kMaxEventBytes = kMiB;
constexpr uint32_t kStartTag = pb::Chunk::kStartNsFieldNumber << 3;

/// Whether an encoded event holds a blob and nothing else of any size. Its time and thread may come first.
bool is_blob(ByteView event) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(event.data()),
                                               static_cast<int>(event.size()));
  uint32_t tag = input.ReadTag();
  for (uint64_t number = 0; tag != 0 && tag % 8 == 0 && input.ReadVarint64(&number);) tag = input.ReadTag();
  uint32_t size = 0;
  return tag == (pb::Event::kBlobFieldNumber << 3 | 2) && input.ReadVarint32(&size) &&
         size == event.size() - static_cast<size_t>(input.CurrentPosition());
}

}  // namespace

Result<CaptureReader> CaptureReader::open(Fd file, Bytes start) {
  start += TRY(read_up_to(file.get(), sizeof(FilePrefix) - start.size()));
  if (start.empty()) return fail("the file is empty; make a capture with `xdna-trace record -- COMMAND`");
  if (!looks_like_capture(start) || start.size() < sizeof(FilePrefix)) {
    return fail(
        "not a capture; make one with `xdna-trace record -- COMMAND`, or unpack this one if it is an archive. A log "
        "goes to `diagnose --log`");
  }
  if (const auto prefix = load<FilePrefix>(start); prefix.oldest_reader > kFormatVersion) {
    return fail("the capture has format version {}, and this xdna-trace reads up to {}; install a newer one",
                prefix.version, kFormatVersion);
  }
  CaptureReader reader(std::move(file), start.size());
  pb::Chunk chunk;
  const Result<Bytes> read = reader.read_chunk();
  if (!read || read->size() > kMaxEventBytes || !chunk.ParseFromString(*read) || !chunk.has_header()) {
    return fail("the capture's header cannot be read: {}; copy the file again, as binary",
                read ? "it is missing" : read.error().message);
  }
  reader.header_ = chunk.header();
  return reader;
}

Result<Bytes> CaptureReader::read_chunk() {
  const Bytes start = TRY(read_up_to(file_.get(), sizeof(ChunkPrefix)));
  ended_ = start.empty();
  if (ended_) return Bytes();
  if (start.size() < sizeof(ChunkPrefix)) return fail("it is cut short");
  const auto prefix = load<ChunkPrefix>(start);
  if (prefix.magic != ChunkPrefix{}.magic || prefix.frame_bytes > kMaxChunkBytes) return fail("it is damaged");
  const Bytes frame = TRY(read_up_to(file_.get(), prefix.frame_bytes));
  if (frame.size() < prefix.frame_bytes) return fail("it is cut short");
  offset_ += start.size() + frame.size();
  return decompress(frame, kMaxChunkBytes);
}

/// One event at a time, since a whole chunk's messages can take forty times its size.
Result<> CaptureReader::send_events(ByteView chunk, EventSink& sink) {
  using google::protobuf::internal::WireFormatLite;
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(chunk.data()),
                                               static_cast<int>(chunk.size()));
  google::protobuf::Arena arena(scratch_.data(), scratch_.size());
  uint64_t time_ns = 0;
  for (uint32_t tag = 0, count = 0, size = 0; (tag = input.ReadTag()) != 0;) {
    if (tag != kEventTag) {
      if (tag == kStartTag ? input.ReadVarint64(&time_ns) : WireFormatLite::SkipField(&input, tag)) continue;
      return fail("its records are damaged");
    }
    const ByteView encoded =
        input.ReadVarint32(&size) ? slice(chunk, static_cast<size_t>(input.CurrentPosition()), size) : ByteView();
    const bool blob = size > 256 && is_blob(encoded);
    expanded_ += blob ? 256 : size + 2;
    if ((size > kMaxEventBytes && !blob) || expanded_ > kFreeBytes + kMaxExpansion * offset_)
      return fail("its events expand far more than any recording's");
    if (++count % 1024 == 0) arena.Reset();
    pb::Event& event = *google::protobuf::Arena::CreateMessage<pb::Event>(&arena);
    if (!input.Skip(static_cast<int>(size)) || !event.ParseFromArray(encoded.data(), static_cast<int>(encoded.size())))
      return fail("its records are damaged");
    sink.add(time_ns += static_cast<uint64_t>(event.delta_ns()), event);
  }
  return input.ConsumedEntireMessage() ? Result<>() : fail("its records are damaged");
}

std::string CaptureReader::read_events(EventSink& sink) {
  struct stat file{};
  fstat(file_.get(), &file);
  for (ProgressLine progress("Reading the capture"); !ended_;
       progress.update(offset_, static_cast<uint64_t>(file.st_size))) {
    const uint64_t start = offset_;
    const Result<> sent = read_chunk().and_then([&](const Bytes& chunk) { return send_events(chunk, sink); });
    if (!sent) return fmt::format("the capture cannot be read past byte {}: {}", start, sent.error().message);
  }
  return {};
}

}  // namespace xdna
