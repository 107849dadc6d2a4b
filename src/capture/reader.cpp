#include "capture/reader.h"

#include <google/protobuf/arena.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/terminal.h"
#include "capture/container.h"

namespace xdna {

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
  const auto read = reader.read_chunk(chunk);
  if (!read || !chunk.has_header()) {
    return fail("the capture's header cannot be read: {}; copy the file again, as binary",
                read ? "it is missing" : read.error().message);
  }
  reader.header_ = chunk.header();
  return reader;
}

Result<bool> CaptureReader::read_chunk(pb::Chunk& chunk) {
  const Bytes start = TRY(read_up_to(file_.get(), sizeof(ChunkPrefix)));
  if (start.empty()) return false;
  if (start.size() < sizeof(ChunkPrefix)) return fail("it is cut short");
  const auto prefix = load<ChunkPrefix>(start);
  if (prefix.magic != ChunkPrefix{}.magic || prefix.frame_bytes > kMaxChunkBytes) return fail("it is damaged");
  const Bytes frame = TRY(read_up_to(file_.get(), prefix.frame_bytes));
  if (frame.size() < prefix.frame_bytes) return fail("it is cut short");
  if (!chunk.ParseFromString(TRY(decompress(frame, kMaxChunkBytes)))) return fail("its records are damaged");
  offset_ += start.size() + frame.size();
  return true;
}

std::string CaptureReader::read_events(EventSink& sink) {
  struct stat file{};
  fstat(file_.get(), &file);
  for (ProgressLine progress("Reading the capture");; progress.update(offset_, static_cast<uint64_t>(file.st_size))) {
    google::protobuf::Arena arena;
    auto& chunk = *google::protobuf::Arena::CreateMessage<pb::Chunk>(&arena);
    const auto read = read_chunk(chunk);
    if (!read) return fmt::format("the capture cannot be read past byte {}: {}", offset_, read.error().message);
    if (!*read) return {};
    uint64_t time_ns = chunk.start_ns();
    for (const pb::Event& event : chunk.events()) {
      time_ns += static_cast<uint64_t>(event.delta_ns());
      sink.add(time_ns, event);
    }
  }
}

}  // namespace xdna
