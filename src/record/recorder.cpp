#include "record/recorder.h"

#include "base/process.h"
#include "formats/ioctl.h"
#include "formats/txn.h"
#include "timeline/stalls.h"

namespace xdna {

Recorder::Recorder(CollectorLink link, EventSink& sink, const pb::Header& header, bool keep_buffers)
    : link_(std::move(link)),
      sink_(sink),
      header_(header),
      builder_(std::make_unique<TimelineBuilder>(header, timeline_)),
      decoder_(*this, blobs_),
      keep_buffers_(keep_buffers) {}

void Recorder::add(uint64_t time_ns, const pb::Event& event) {
  builder_->add(time_ns, event);
  // Ticks show how long something waited, and bound a later loss. An idle run needs only the first.
  const bool was_idle = std::exchange(idle_, event.has_tick() && is_idle(timeline_));
  if (!was_idle || !idle_) sink_.add(time_ns, event);
  if (keep_buffers_ && event.call().has_submit()) note_arguments(event.call().submit());
}

void Recorder::note_arguments(const pb::Submit& submit) {
  const Job& job = timeline_.jobs.back();
  const std::vector<Buffer>& buffers = timeline_.client_of(job).buffers;
  for (const uint32_t handle : submit.argument_buffers()) {
    const auto newest =
        std::find_if(buffers.rbegin(), buffers.rend(), [&](const Buffer& buffer) { return buffer.handle == handle; });
    if (newest == buffers.rend() || newest->type == XDNA_BO_DEVICE) continue;
    const auto index = static_cast<size_t>(buffers.rend() - newest - 1);
    if (arguments_[job.context].insert(index).second && newest->contents.empty()) save_buffer(job, index);
  }
}

void Recorder::save_buffer(const Job& job, size_t index) {
  constexpr uint64_t kPieceBytes = REC_BUFFER_PIECE;
  const Client& client = timeline_.client_of(job);
  const Buffer& buffer = client.buffers[index];
  for (uint64_t offset = 0; offset < buffer.bytes && buffer.closed_ns == 0; offset += kPieceBytes) {
    const Bytes piece = read_process(job.tid, buffer.address + offset, std::min(kPieceBytes, buffer.bytes - offset));
    if (piece.empty()) {
      unread_buffers_ += buffer.contents.empty() ? 1 : 0;
      return;
    }
    blobs_.add_contents(now_ns(), {client.id, buffer.handle, offset}, piece, *this);
  }
}

bool Recorder::receive() {
  decoder_.set_clock_gap(elapsed(now_ns(CLOCK_MONOTONIC), now_ns()));
  return link_.receive([this](ByteView record) {
    if (load<rec_header>(record).kind == REC_THREAD) return void(threads_.emplace_back(record));
    decoder_.decode(record);
  });
}

void Recorder::restart(const std::set<uint32_t>& blobs, const std::function<void(EventSink&)>& fill) {
  const uint64_t end_ns = timeline_.recording.end_ns;
  std::map<BlobId, Bytes> kept = std::move(timeline_.compressed_blobs);
  std::erase_if(kept, [&](const auto& entry) { return !blobs.contains(static_cast<uint32_t>(entry.first)); });
  blobs_.keep_only(blobs);
  timeline_ = {};
  timeline_.compressed_blobs = std::move(kept);
  builder_ = std::make_unique<TimelineBuilder>(header_, timeline_);
  fill(*builder_);
  timeline_.recording.end_ns = end_ns;
}

void Recorder::finish(std::optional<int> exit_status) {
  link_.stop();
  while (readable(link_.fd(), 5000) && receive()) {
  }
  pb::Event event;
  pb::End& end = *event.mutable_end();
  if (exit_status) end.set_exit_status(static_cast<uint32_t>(*exit_status));
  add(timeline_.recording.end_ns, event);
}

void Recorder::save_streams(ContextId id) {
  const Context& context = timeline_[id];
  for (size_t i = context.first_unfinished; i < context.jobs.size(); ++i) {
    for (uint32_t index = 0; index < timeline_[context.jobs[i]].command_count; ++index)
      save_stream(context.jobs[i], index);
  }
}

void Recorder::save_buffers(JobId job) {
  for (const size_t index : arguments_[timeline_[job].context]) save_buffer(timeline_[job], index);
}

void Recorder::save_stream(JobId id, uint32_t index) {
  const Job& job = timeline_[id];
  const Command& command = timeline_.commands[job.first_command + index];
  const Context& context = timeline_[job.context];
  const Client& client = timeline_[context.client];
  const Buffer* buffer = client.buffer_at(command.stream_address, job.submitted_ns);
  if (command.stream != BlobId{} || buffer == nullptr || timeline_.late_streams.contains({id, index})) return;
  const uint64_t offset = command.stream_address - buffer->device_address;
  const uint64_t size = std::min({uint64_t{command.stream_bytes}, buffer->bytes - offset, kMaxStreamBytes});

  pb::Event event;
  pb::LateStream& late = *event.mutable_late_stream();
  late.set_client(client.id);
  late.set_context(context.handle);
  late.set_seq(job.seq.value_or(0));
  late.set_command(index);
  const Bytes stream = read_process(job.tid, buffer->address + offset, size);
  const uint64_t read_ns = now_ns();
  if (stream.empty()) {
    link_.ask({0, {client.id, decoder_.expect_late_stream(late), command.stream_address, low_word(size)}});
    return;
  }
  late.set_blob(blobs_.intern(read_ns, stream, *this, client.uid));
  add(read_ns, event);
}

}  // namespace xdna
