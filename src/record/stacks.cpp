#include "record/stacks.h"

#include "base/file.h"
#include "base/text.h"
#include "record/blocked_call.h"
#include "record/identity.h"
#include "record/unwind.h"

namespace xdna {
namespace {

constexpr size_t kMaxThreadsAtOnce = 32;
constexpr unsigned kPatienceSeconds = 20;

/// Fills in all but the user stack, and gives what that can be unwound from.
std::optional<ThreadImage> look_at(ByteView answer, pb::Stack& stack) {
  auto thread = load<rec_thread>(answer);
  const uint32_t tid = thread.header.tid;
  for (const std::string_view frame : split(slice(answer, sizeof thread), "\n")) {
    // "function+0x12/0x340 [module]"; our own trampoline is no part of the story.
    const size_t size = frame.find('/');
    if (size != std::string_view::npos && !frame.starts_with("bpf_"))
      stack.add_kernel(fmt::format("{}{}", frame.substr(0, size), slice(frame, frame.find(' '))));
  }
  const auto call = blocked_call(tid);
  if (answer.size() == sizeof thread && thread.running == 0) {  // the collector has no privileges
    thread.running = status_field(static_cast<pid_t>(tid), "State").starts_with('R') ? 1 : 0;
    if (call) thread = {thread.header, call->pc, call->sp, 0, 0, 0};
  }
  stack.set_running(thread.running != 0);
  if (thread.sp == 0) return std::nullopt;
  ThreadImage image(tid, thread.pc, thread.sp, thread.bp);
  // A thread that has moved on has overwritten what the registers point at.
  if (!call || call->sp != thread.sp || blocked_call(tid) != call) return std::nullopt;
  return image;
}

Bytes unwind_all(const std::vector<Bytes>& answers, const std::map<uint32_t, uint32_t>& clients) {
  alarm(kPatienceSeconds);
  pb::Chunk stacks;
  std::vector<std::optional<ThreadImage>> images;
  for (const Bytes& answer : answers) {
    const auto header = load<rec_header>(answer);
    pb::Event& event = *stacks.add_events();
    event.set_tid(header.tid);
    event.set_delta_ns(static_cast<int64_t>(header.time_ns));
    event.mutable_stack()->set_client(clients.contains(header.tid) ? clients.at(header.tid) : 0);
    images.push_back(look_at(answer, *event.mutable_stack()));
  }
  if (!drop_privileges()) return {};
  for (int i = 0; i < stacks.events_size(); ++i) {
    auto& image = images[static_cast<size_t>(i)];
    for (const std::string& frame : image ? image->unwind() : std::vector<std::string>{})
      stacks.mutable_events(i)->mutable_stack()->add_user(frame);
  }
  return stacks.SerializeAsString();
}

}  // namespace

void StackTaker::take(uint32_t tid, uint32_t client) {
  if (tid != 0 && asked_.size() < kMaxThreadsAtOnce && asked_.emplace(tid, client).second)
    recorder_.link().ask({tid, {}});
}

void StackTaker::check() {
  if (readable(fd())) {
    pb::Chunk stacks;
    stacks.ParseFromString(read_up_to(fd(), kMiB).value_or(""));
    helper_.reset();
    for (pb::Event& event : *stacks.mutable_events()) {
      const auto time_ns = static_cast<uint64_t>(event.delta_ns());
      event.clear_delta_ns();
      const pb::Stack& stack = event.stack();
      if (stack.running() || stack.kernel_size() + stack.user_size() != 0) recorder_.add(time_ns, event);
    }
  }
  for (Bytes& answer : recorder_.take_threads()) answers_.push_back(std::move(answer));
  if (helper_ || asked_.empty() || answers_.size() < asked_.size()) return;
  if (auto helper = fork_helper([&] { return unwind_all(answers_, asked_); })) helper_ = std::move(*helper);
  asked_.clear();
  answers_.clear();
}

}  // namespace xdna
