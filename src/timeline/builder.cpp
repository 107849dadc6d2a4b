#include "timeline/builder.h"

#include "base/text.h"
#include "formats/array_status.h"
#include "formats/ioctl.h"

namespace xdna {
namespace {

template <typename Id, typename List>
Id next_id(const List& list) {
  return static_cast<Id>(list.size());
}

bool is_address(uint64_t value) { return value != 0 && value != XDNA_NO_ADDRESS; }

/// The answer holds only the columns in use, one after another. Streams count from the first that a context can have,
/// which on XDNA1 is the second.
Bytes spread_columns(ByteView status, uint32_t columns) {
  if (!bit(columns, 0)) columns >>= 1;
  Bytes all;
  for (uint32_t column = 0; column < 8 && status.size() >= kStatusColumnBytes; ++column) {
    if (!bit(columns, column)) continue;
    put(all, size_t{column} * kStatusColumnBytes, status.substr(0, kStatusColumnBytes));
    status.remove_prefix(kStatusColumnBytes);
  }
  return all;
}

}  // namespace

TimelineBuilder::TimelineBuilder(const pb::Header& header, Timeline& timeline)
    : timeline_(timeline), driver_(timeline), device_(timeline), last_tick_ns_(header.boottime_ns()) {
  Recording& recording = timeline.recording;
  recording.program = printable(header.program());
  recording.kernel = printable(header.machine().kernel());
  recording.device = printable(header.machine().device());
  recording.firmware = printable(header.machine().firmware());
  recording.virtual_npu = header.machine().virtual_npu();
  recording.derived = header.derived();
  recording.unprivileged = header.unprivileged();
  recording.scope = static_cast<Scope>(std::clamp<int>(header.scope(), pb::Header::Scope_MIN, pb::Header::Scope_MAX));
  recording.timeout_parameter = printable(header.machine().timeout_parameter());
  if (header.machine().has_timeout_ms()) recording.timeout_ms = header.machine().timeout_ms();
  for (const std::string& probe : header.probes()) recording.probes.push_back(printable(probe));
  if (header.stall_ns() != 0) recording.stall_ns = header.stall_ns();
  recording.start_ns = recording.end_ns = header.boottime_ns();
  recording.start_realtime_ns = header.realtime_ns();
}

void TimelineBuilder::add(uint64_t time_ns, const pb::Event& event) {
  Recording& recording = timeline_.recording;
  ++recording.events;
  const uint32_t tid = event.tid();
  switch (event.kind_case()) {
    case pb::Event::kCall: begin_call(time_ns, tid, event.call()); break;
    case pb::Event::kReturned: end_call(time_ns, tid, event.returned()); break;
    case pb::Event::kMarker: driver_.add(time_ns, tid, event.marker()); break;
    case pb::Event::kMailbox: driver_.add(time_ns, tid, event.mailbox()); break;
    case pb::Event::kTimeout: driver_.add(time_ns, tid, event.timeout()); break;
    case pb::Event::kCommandError: driver_.add_command_error(tid, event.command_error()); break;
    case pb::Event::kClientOpened: open_client(time_ns, event.client_opened()); break;
    case pb::Event::kClientClosed: close_client(time_ns, event.client_closed()); break;
    case pb::Event::kTick: last_tick_ns_ = time_ns; break;
    case pb::Event::kEnd: recording.closed = true; break;
    case pb::Event::kInterrupt: device_.add(time_ns, event.interrupt()); break;
    case pb::Event::kMapped: add_mapping(time_ns, event.mapped()); break;
    case pb::Event::kStatus: driver_.add(tid, event.status()); break;
    case pb::Event::kFault: device_.add(Fault{time_ns, event.fault().address(), event.fault().write()}); break;
    case pb::Event::kPower: device_.add(time_ns, event.power()); break;
    case pb::Event::kTrimmed: recording.trimmed_ns = last_tick_ns_ = time_ns; break;
    case pb::Event::kEarlierJobs: {
      const pb::EarlierJobs& earlier = event.earlier_jobs();
      timeline_[context_of(handles_of(earlier.client(), 0, time_ns), earlier.context())].earlier_jobs = earlier.count();
      break;
    }
    case pb::Event::kCrash: {
      Client& client = timeline_[handles_of(event.crash().client(), 0, time_ns).client];
      client.crash_signal = event.crash().signal();
      client.crashed_ns = timeline_.last_failure_ns = time_ns;
      break;
    }
    case pb::Event::kDriver:
      if (event.driver() == pb::REMOVED) {
        recording.driver_removed_ns = time_ns;
      } else {
        driver_.set_watched(time_ns, event.driver() == pb::WATCHED);
      }
      break;
    case pb::Event::kLost:
      recording.lost_log_lines += event.lost().log_lines();
      if (event.lost().events() != 0) timeline_.add_gap({last_tick_ns_, time_ns, event.lost().events()});
      last_tick_ns_ = time_ns;
      break;
    // These are stamped by the recorder, which may be ahead of the probes: they do not move the end.
    case pb::Event::kBlob:
      timeline_.compressed_blobs[BlobId{event.blob().id()}] = event.blob().zstd();
      if (event.blob().stripped()) timeline_.stripped_blobs.insert(BlobId{event.blob().id()});
      return;
    case pb::Event::kLog: device_.add(time_ns, event.log()); return;
    case pb::Event::kStack: add_stack(time_ns, tid, event.stack()); return;
    case pb::Event::kContents: add_contents(time_ns, event.contents()); return;
    case pb::Event::kLateStream: add_late_stream(time_ns, event.late_stream()); return;
    case pb::Event::kQueryAnswered: answer_query(time_ns, event.query_answered()); return;
    case pb::Event::kQueryStarted:
      recorder_pids_.insert(event.query_started());
      timeline_.queries.emplace_back().begin_ns = time_ns;
      return;
    default: return;
  }
  recording.end_ns = std::max(recording.end_ns, time_ns);
}

/// Makes up the client if the event that opened it was lost.
TimelineBuilder::Handles& TimelineBuilder::handles_of(uint32_t id, uint32_t pid, uint64_t time_ns) {
  const auto [entry, added] = handles_.try_emplace(id);
  if (added) {
    entry->second.client = next_id<ClientId>(timeline_.clients);
    Client& client = timeline_.clients.emplace_back();
    client.id = id;
    client.pid = pid;
    client.opened_ns = time_ns;
    client.is_recorder = recorder_pids_.erase(pid) != 0;
  }
  return entry->second;
}

/// Likewise for a context, which then has no time of creation.
ContextId TimelineBuilder::context_of(Handles& handles, uint32_t handle) {
  const auto [entry, added] = handles.contexts.try_emplace(handle, next_id<ContextId>(timeline_.contexts));
  if (added) {
    timeline_.contexts.emplace_back().client = handles.client;
    timeline_.contexts.back().handle = handle;
  }
  return entry->second;
}

void TimelineBuilder::open_client(uint64_t time_ns, const pb::ClientOpened& opened) {
  Client& client = timeline_[handles_of(opened.client(), opened.pid(), time_ns).client];
  client.name = printable(opened.name());
  client.minor = opened.minor();
  client.uid = opened.uid();
  client.inner_pid = opened.inner_pid();
  client.found = opened.found();
}

void TimelineBuilder::close_client(uint64_t time_ns, uint32_t client) {
  const ClientId id = handles_of(client, 0, time_ns).client;
  timeline_[id].closed_ns = time_ns;
  // Seen from inside a process or from /proc, a call that is cut short by a kill has no return.
  std::erase_if(timeline_.open_calls, [&](const auto& open) {
    Call& call = timeline_.calls[open.second];
    if (call.client != id) return false;
    call.end_ns = std::max(time_ns, call.begin_ns);
    call.result = -EINTR;
    return true;
  });
}

void TimelineBuilder::add_mapping(uint64_t time_ns, const pb::Mapped& mapped) {
  Handles& handles = handles_of(mapped.client(), 0, time_ns);
  const auto found = handles.map_offsets.find(mapped.map_offset());
  if (found == handles.map_offsets.end()) return;
  pb::Buffer described;
  described.set_address(mapped.address());
  describe_buffer(handles, timeline_[handles.client].buffers[found->second].handle, described);
}

void TimelineBuilder::add_stack(uint64_t time_ns, uint32_t tid, const pb::Stack& recorded) {
  Stack stack{time_ns, std::nullopt, tid, recorded.running(), {}, {}};
  if (recorded.client() != 0) stack.client = handles_of(recorded.client(), 0, time_ns).client;
  for (const std::string& frame : recorded.kernel()) stack.kernel.push_back(printable(frame));
  for (const std::string& frame : recorded.user()) stack.user.push_back(printable(frame));
  timeline_.stacks.push_back(std::move(stack));
}

void TimelineBuilder::begin_call(uint64_t time_ns, uint32_t tid, const pb::Call& event) {
  Handles& handles = handles_of(event.client(), event.pid(), time_ns);
  Call call{time_ns,       0, handles.client, event.pid(), tid, event.handle(), 0, static_cast<uint8_t>(event.number()),
            event.found(), {}};
  if (call.number == XDNA_IOCTL_EXEC_CMD && !call.found) {
    call.detail = add_job(time_ns, tid, context_of(handles, event.handle()), event.submit());
  } else if (event.has_wait() && xdna_ioctl_waits(call.number) != 0) {
    call.detail = add_wait(handles, event);
  } else if (event.pdi_blobs_size() > 0 && call.number == XDNA_IOCTL_CONFIG_HWCTX) {
    const ContextId id = context_of(handles, event.handle());
    Context& context = timeline_[id];
    if (context.pdis.empty()) call.detail = static_cast<uint32_t>(id);
    // A context is configured once; the driver refuses a second design.
    for (int unit = context.pdis.empty() ? 0 : event.pdi_blobs_size(); unit < event.pdi_blobs_size(); ++unit) {
      context.pdis.push_back(BlobId{event.pdi_blobs(unit)});
      if (unit < event.pdi_hashes_size()) context.pdi_hashes.push_back(load<Hash>(event.pdi_hashes(unit)));
    }
  }
  if (const auto open = timeline_.open_calls.find(tid); open != timeline_.open_calls.end()) {
    timeline_.calls[open->second].end_ns = timeline_.calls[open->second].begin_ns;  // its return was lost
  }
  timeline_.open_calls[tid] = last_calls_[tid] = timeline_.calls.size();
  timeline_.calls.push_back(call);
}

uint32_t TimelineBuilder::add_job(uint64_t time_ns, uint32_t tid, ContextId context, const pb::Submit& submit) {
  // XRT submits the chains of one runlist back to back, each but the last of them full.
  const Call* last_call = last_calls_.contains(tid) ? &timeline_.calls[last_calls_[tid]] : nullptr;
  const Job* before = last_call != nullptr && last_call->number == XDNA_IOCTL_EXEC_CMD && last_call->detail
                          ? &timeline_.jobs[*last_call->detail]
                          : nullptr;
  const bool continues = before != nullptr && before->context == context && before->command_count == kXrtChainRuns &&
                         !submit.chain_packet().empty();
  Job& job = timeline_.jobs.emplace_back();
  job.runlist_offset = continues ? before->runlist_offset + kXrtChainRuns : 0;
  job.context = context;
  job.tid = tid;
  job.submitted_ns = time_ns;
  job.is_chain = !submit.chain_packet().empty();
  job.first_command = next_id<uint32_t>(timeline_.commands);
  job.command_count = static_cast<uint32_t>(submit.commands_size());
  for (const pb::Command& recorded : submit.commands()) {
    Command& command = timeline_.commands.emplace_back();
    command.stream = BlobId{recorded.stream_blob()};
    const auto packet = parse_ert_packet(recorded.packet());
    if (!packet) continue;
    const auto [list, added] = address_lists_.try_emplace(packet->buffer_addresses, timeline_.address_lists.size());
    if (added) timeline_.address_lists.push_back(packet->buffer_addresses);
    command = {low_word(packet->stream_address),
               packet->stream_bytes,
               command.stream,
               list->second,
               packet->opcode,
               static_cast<uint8_t>(packet->cu_index),
               true};
  }
  return next_id<uint32_t>(timeline_.jobs) - 1;
}

uint32_t TimelineBuilder::add_wait(Handles& handles, const pb::Call& call) {
  const pb::Wait& recorded = call.wait();
  const bool by_context = call.number() == XDNA_IOCTL_WAIT_CMD;
  const int count = by_context ? 1 : std::min(recorded.syncobjs_size(), UINT8_MAX);
  Wait wait{std::nullopt,
            next_id<uint32_t>(timeline_.wait_points),
            static_cast<uint8_t>(count),
            (recorded.flags() & XDNA_WAIT_ALL) != 0,
            (recorded.flags() & XDNA_WAIT_AVAILABLE) != 0,
            recorded.partial() || count < recorded.syncobjs_size()};
  if (recorded.has_timeout_ns()) wait.timeout_ns = static_cast<uint64_t>(std::max<int64_t>(recorded.timeout_ns(), 0));
  for (int i = 0; i < count; ++i) {
    WaitPoint& point = timeline_.wait_points.emplace_back();
    point.point = i < recorded.points_size() ? recorded.points(i) : 0;
    point.syncobj = by_context ? 0 : recorded.syncobjs(i);
    const auto& owners = by_context ? handles.contexts : handles.syncobjs;
    const auto owner = owners.find(by_context ? call.handle() : point.syncobj);
    if (owner == owners.end()) {
      point.other_signallers = !handles.private_syncobjs.contains(point.syncobj);
      continue;
    }
    point.context = owner->second;
    const std::vector<JobId>& jobs = timeline_[owner->second].jobs;
    // Point 0 of a syncobj is its newest fence.
    const bool newest = point.point == 0 && !by_context && !jobs.empty();
    point.job = newest ? jobs.back() : timeline_.find_job(owner->second, point.point);
  }
  timeline_.waits.push_back(wait);
  return next_id<uint32_t>(timeline_.waits) - 1;
}

void TimelineBuilder::end_call(uint64_t time_ns, uint32_t tid, const pb::Return& returned) {
  const auto open = timeline_.open_calls.extract(tid);
  if (!open) return;
  Call& call = timeline_.calls[open.mapped()];
  // Across a gap this may be the return of some later call, whose own beginning was lost.
  const bool plausible = returned.result() != 0 || returned.queue() != 0;
  call.end_ns = std::max(time_ns, call.begin_ns);
  call.result = static_cast<int16_t>(std::clamp(returned.result(), INT16_MIN, INT16_MAX));
  if (const Wait* wait = timeline_.wait_of(call)) {
    end_wait(call, *wait, returned);
  } else if (call.number == XDNA_IOCTL_EXEC_CMD && call.detail && plausible) {
    const JobId id{*call.detail};
    timeline_[id].result = call.result;
    if (call.result != 0) return driver_.note_outcome(time_ns, id);
    timeline_[id].seq = returned.seq();
    driver_.accept(id, returned.queue());
  } else if (call.result == 0 && !call.found) {
    apply_result(call, returned);
  }
}

void TimelineBuilder::end_wait(const Call& call, const Wait& wait, const pb::Return& returned) {
  if (call.result != 0 || wait.point_count != 1 || wait.only_submitted) return;
  WaitPoint& point = timeline_.wait_points[wait.first_point];
  if (!point.job && point.context) point.job = timeline_.find_job(*point.context, point.point);
  if (!point.job) return;
  driver_.note_finished(*point.job);
  Job& job = timeline_[*point.job];
  // Another thread may have reused the packet, so NEW counts only for a job that the driver never ended.
  const auto state = static_cast<ErtState>(returned.state() & 15);
  if (job.state == ErtState::Unknown && job.seq == point.point && (state != ErtState::New || job.end_implied)) {
    job.state = state;
    job.timed_out |= state == ErtState::Timeout;
    driver_.note_outcome(call.end_ns, *point.job);
  }
}

void TimelineBuilder::apply_result(Call& call, const pb::Return& returned) {
  Client& client = timeline_[call.client];
  Handles& handles = handles_[client.id];
  switch (call.number) {
    case XDNA_IOCTL_CREATE_HWCTX: {
      handles.contexts.erase(returned.handle());
      const ContextId id = context_of(handles, returned.handle());
      timeline_[id].syncobj = returned.syncobj();
      timeline_[id].tiles = returned.tiles();
      timeline_[id].created_ns = call.end_ns;
      handles.syncobjs[returned.syncobj()] = id;
      call.detail = static_cast<uint32_t>(id);
      break;
    }
    case XDNA_IOCTL_DESTROY_HWCTX:
      if (const auto context = handles.contexts.extract(call.handle)) {
        timeline_[context.mapped()].destroyed_ns = call.end_ns;
        driver_.forget_context(context.mapped());
      }
      break;
    case XDNA_IOCTL_CREATE_BO:
      handles.buffers[returned.handle()] = client.buffers.size();
      call.detail = next_id<uint32_t>(client.buffers);
      client.buffers.push_back(
          {returned.handle(), returned.buffer().type(), returned.buffer().bytes(), 0, 0, call.begin_ns, 0});
      client.largest_buffer = std::max(client.largest_buffer, returned.buffer().bytes());
      describe_buffer(handles, returned.handle(), returned.buffer());
      break;
    case XDNA_IOCTL_GET_BO_INFO: call.detail = describe_buffer(handles, returned.handle(), returned.buffer()); break;
    case XDNA_IOCTL_GEM_CLOSE:
      if (const auto buffer = handles.buffers.extract(call.handle))
        client.buffers[buffer.mapped()].closed_ns = call.end_ns;
      break;
    case XDNA_IOCTL_SYNCOBJ_CREATE:
      handles.syncobjs.erase(returned.handle());
      handles.private_syncobjs.insert(returned.handle());
      break;
    case XDNA_IOCTL_SYNCOBJ_DESTROY: handles.syncobjs.erase(call.handle); [[fallthrough]];
    case XDNA_IOCTL_SYNCOBJ_EXPORT: handles.private_syncobjs.erase(call.handle); break;
    // We do not follow which syncobjs these give a fence to.
    case XDNA_IOCTL_SYNCOBJ_IMPORT:
    case XDNA_IOCTL_SYNCOBJ_TRANSFER: handles.private_syncobjs.clear(); break;
    default: break;
  }
}

std::optional<uint32_t> TimelineBuilder::describe_buffer(Handles& handles, uint32_t handle,
                                                         const pb::Buffer& described) {
  const auto found = handles.buffers.find(handle);
  if (found == handles.buffers.end()) return std::nullopt;
  Client& client = timeline_[handles.client];
  Buffer& buffer = client.buffers[found->second];
  bool news = false;
  if (is_address(described.map_offset())) {
    const auto [entry, added] = handles.map_offsets.try_emplace(described.map_offset(), found->second);
    news = added || std::exchange(entry->second, found->second) != found->second;
  }
  const auto learn = [&](uint64_t& field, uint64_t address) {
    if (field != 0 || !is_address(address)) return;
    if (buffer.type != XDNA_BO_HEAP && address != buffer.address && address != buffer.device_address) {
      client.by_address.emplace(address, found->second);
    }
    field = address;
    news = true;
  };
  learn(buffer.address, described.address());
  learn(buffer.device_address, described.device_address());
  return news ? std::optional(low_word(found->second)) : std::nullopt;
}

void TimelineBuilder::add_contents(uint64_t time_ns, const pb::Contents& contents) {
  Handles& handles = handles_of(contents.client(), 0, time_ns);
  if (const auto found = handles.buffers.find(contents.handle()); found != handles.buffers.end()) {
    timeline_[handles.client].buffers[found->second].contents[contents.offset()] = BlobId{contents.blob()};
  }
}

void TimelineBuilder::add_late_stream(uint64_t time_ns, const pb::LateStream& late) {
  Handles& handles = handles_of(late.client(), 0, time_ns);
  if (const auto job = timeline_.find_job(context_of(handles, late.context()), late.seq())) {
    timeline_.late_streams.try_emplace({*job, late.command()},
                                       LateStream{BlobId{late.blob()}, time_ns, late.in_wait()});
  }
}

/// Of a process that was found running, the driver's list is how we learn of its contexts.
std::optional<ContextId> TimelineBuilder::queried_context(const pb::ContextState& state) {
  Handles* found = nullptr;
  for (auto& [id, handles] : handles_) {
    const Client& client = timeline_[handles.client];
    if (client.pid != state.pid() || client.closed_ns != 0) continue;
    if (handles.contexts.contains(state.handle())) return context_of(handles, state.handle());
    if (client.found) found = &handles;
  }
  return found != nullptr ? std::optional(context_of(*found, state.handle())) : std::nullopt;
}

void TimelineBuilder::answer_query(uint64_t time_ns, const pb::QueryAnswered& answer) {
  if (timeline_.queries.empty()) return;
  Query& query = timeline_.queries.back();
  query.end_ns = time_ns;
  query.result = answer.result();
  query.array_status = spread_columns(answer.array_status(), answer.array_columns());
  if (answer.has_array_context()) query.array_context = queried_context(answer.array_context());
  for (const pb::ContextState& state : answer.contexts()) {
    const auto context = queried_context(state);
    if (!context) continue;
    query.counters.push_back({*context, state.submissions(), state.completions()});
    if (state.context_pc() == 0 && state.fatal_type() == 0) continue;
    timeline_.health.push_back({time_ns, context, state.op_index(), state.fatal_type(), state.exception_type(),
                                state.exception_pc(), std::nullopt});
  }
}

}  // namespace xdna
