#include "record/found.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <filesystem>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "formats/ioctl.h"
#include "record/machine.h"

namespace xdna {
namespace {

/// The probes number their clients from 1.
constexpr uint32_t kFirstFoundClient = 1U << 31;
constexpr uint32_t kAccelMajor = 261, kMaxWaitPoints = 16;

std::vector<uint32_t> numbered_entries(const std::string& folder) {
  std::vector<uint32_t> numbers;
  for (const auto& entry : entries_of(folder)) {
    if (const auto number = parse_number(entry.filename().string())) numbers.push_back(low_word(*number));
  }
  return numbers;
}

/// A number from a line of /proc/PID/status; by default the last.
uint32_t status_number(uint32_t pid, std::string_view name, size_t index = SIZE_MAX) {
  const std::string field = status_field(static_cast<pid_t>(pid), name);
  const auto words = split(field, "\t");
  return words.empty() ? UINT32_MAX
                       : low_word(parse_number(words[std::min(index, words.size() - 1)]).value_or(UINT32_MAX));
}

bool descends_from(uint32_t pid, uint32_t root_pid) {
  for (int steps = 0; pid != root_pid && pid != 0 && steps < 256; ++steps) pid = status_number(pid, "PPid");
  return pid == root_pid;
}

std::optional<uint32_t> npu_minor(uint32_t pid, uint64_t fd) {
  const std::string path = fmt::format("/proc/{}/fd/{}", pid, fd);
  std::error_code closed;
  struct stat node{};
  // The link is read first because `stat` can block on a file that is served from elsewhere.
  if (!std::filesystem::read_symlink(path, closed).string().starts_with("/dev/") || stat(path.c_str(), &node) != 0 ||
      !S_ISCHR(node.st_mode) || major(node.st_rdev) != kAccelMajor ||
      (foreign_minors() >> minor(node.st_rdev) % 64 & 1) != 0) {
    return std::nullopt;
  }
  return minor(node.st_rdev);
}

void read_wait(uint32_t tid, uint64_t address, pb::Wait& wait) {
  const auto request = load<xdna_timeline_wait>(read_process(tid, address, sizeof(xdna_timeline_wait)));
  const size_t count = std::min(request.count_handles, kMaxWaitPoints);
  const Bytes handles = read_process(tid, request.handles, 4 * count);
  const Bytes points = read_process(tid, request.points, 8 * count);
  for (size_t i = 0; i < std::min(handles.size() / 4, points.size() / 8); ++i) {
    wait.add_syncobjs(u32(handles, 4 * i));
    wait.add_points(u64(points, 8 * i));
  }
  wait.set_partial(static_cast<uint32_t>(wait.syncobjs_size()) != request.count_handles);
  wait.set_flags(request.flags);
}

}  // namespace

FoundProcesses::FoundProcesses(Recorder& recorder, uint32_t root_pid) : recorder_(recorder) {
  for (const uint32_t pid : numbered_entries("/proc")) {
    if (root_pid == 0 || descends_from(pid, root_pid)) adopt(pid);
  }
}

void FoundProcesses::add(uint32_t tid, pb::Event event) {
  event.set_tid(tid);
  recorder_.add(recorder_.timeline().recording.end_ns, event);
}

void FoundProcesses::adopt(uint32_t pid) {
  std::optional<uint32_t> minor;
  for (const uint32_t fd : numbered_entries(fmt::format("/proc/{}/fd", pid)))
    minor = minor ? minor : npu_minor(pid, fd);
  if (!minor) return;
  Process& process =
      processes_.emplace_back(Process{kFirstFoundClient + low_word(processes_.size()), open_process(pid), {}});
  pb::Event event;
  pb::ClientOpened& opened = *event.mutable_client_opened();
  opened.set_client(process.client);
  opened.set_pid(pid);
  opened.set_name(status_field(static_cast<pid_t>(pid), "Name"));
  opened.set_minor(*minor);
  opened.set_uid(status_number(pid, "Uid", 1));
  if (const uint32_t inner = status_number(pid, "NSpid"); inner != pid) opened.set_inner_pid(inner);
  opened.set_found(true);
  add(pid, event);

  for (const uint32_t tid : numbered_entries(fmt::format("/proc/{}/task", pid))) {
    const auto blocked = blocked_call(tid);
    if (!blocked || blocked->number != SYS_ioctl || !npu_minor(pid, blocked->arguments[0])) continue;
    process.calls[tid] = *blocked;
    pb::Call& call = *event.mutable_call();
    call.Clear();
    call.set_client(process.client);
    call.set_pid(pid);
    call.set_number(_IOC_NR(blocked->arguments[1]));
    call.set_found(true);
    if (call.number() == XDNA_IOCTL_SYNCOBJ_TIMELINE_WAIT) read_wait(tid, blocked->arguments[2], *call.mutable_wait());
    add(tid, event);
  }
}

void FoundProcesses::check() {
  const Timeline& timeline = recorder_.timeline();
  std::erase_if(processes_, [&](Process& process) {
    pb::Event event;
    if (!process.handle || readable(process.handle.get())) {
      event.set_client_closed(process.client);
      add(0, event);
      return true;
    }
    std::erase_if(process.calls, [&](const auto& entry) {
      const auto& [tid, blocked] = entry;
      const auto open = timeline.open_calls.find(tid);
      if (open == timeline.open_calls.end() || !timeline.calls[open->second].found) return true;
      if (blocked_call(tid) == blocked) return false;
      // We cannot see what it returned. A thread that has lost its memory is on its way out.
      event.mutable_returned()->set_result(status_field(static_cast<pid_t>(tid), "VmSize").empty() ? -EINTR : 0);
      add(tid, event);
      return true;
    });
    return false;
  });
}

}  // namespace xdna
