#include "record/probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <array>
#include <random>

#include "base/file.h"
#include "probes.skel.h"

namespace xdna {
namespace {

struct SkeletonDeleter {
  void operator()(probes_bpf* skeleton) const { probes_bpf__destroy(skeleton); }
};
struct LinkDeleter {
  void operator()(bpf_link* link) const { bpf_link__destroy(link); }
};
struct RingDeleter {
  void operator()(ring_buffer* ring) const { ring_buffer__free(ring); }
};

int print_libbpf(libbpf_print_level level, const char* format, va_list arguments) {
  return level != LIBBPF_DEBUG ? vfprintf(stderr, format, arguments) : 0;
}

tl::unexpected<Error> explain_failure(std::string_view what, int code) {
  if (read_attribute("/sys/kernel/security/lockdown").find("[confidentiality]") != std::string::npos) {
    return fail("the kernel is in confidentiality lockdown, which forbids tracing; boot with lockdown=integrity");
  }
  if (code == EPERM || code == EACCES) {
    return fail(
        "not allowed to {}: recording needs root, or CAP_BPF and CAP_PERFMON. Run it with sudo, on the host "
        "and not in an unprivileged container",
        what);
  }
  if (access("/sys/kernel/btf/vmlinux", F_OK) != 0) {
    return fail("cannot {}: this kernel has no BTF; use one built with CONFIG_DEBUG_INFO_BTF=y", what);
  }
  return fail("cannot {}: {}. Run again with --verbose for libbpf's account, and report it", what, errno_text(code));
}

}  // namespace

struct Probes::Loaded {
  std::unique_ptr<probes_bpf, SkeletonDeleter> skeleton;
  std::unique_ptr<ring_buffer, RingDeleter> ring;
  std::vector<std::unique_ptr<bpf_link, LinkDeleter>> links;
  std::vector<int> programs;
  std::vector<std::string> names;
  std::function<void(ByteView)> on_record;

  Result<> load(const ProbeOptions& options, bool trampolines) {
    skeleton.reset(probes_bpf__open());
    if (!skeleton) return explain_failure("open the probes", errno);
    for (const uint32_t minor : options.minors)
      skeleton->rodata->npu_minors = skeleton->rodata->npu_minors | 1ULL << minor;
    skeleton->rodata->root_pid = options.root_pid;
    skeleton->rodata->stream_mode = options.streams;
    skeleton->rodata->keep_buffers = options.keep_buffers;
    std::random_device random;
    skeleton->rodata->queue_salt = uint64_t{random()} << 32 | random() | 1;
    const auto& all = skeleton->progs;
    for (bpf_program* program : {all.fentry_ioctl, all.fentry_ioctl_twin, all.fexit_ioctl, all.fexit_ioctl_twin})
      bpf_program__set_autoload(program, trampolines);
    for (bpf_program* program : {all.kprobe_ioctl, all.kretprobe_ioctl})
      bpf_program__set_autoload(program, !trampolines);
    if (const int error = probes_bpf__load(skeleton.get()); error != 0)
      return explain_failure("load the probes", -error);

    bpf_test_run_opts run{};
    run.sz = sizeof run;
    if (bpf_prog_test_run_opts(bpf_program__fd(all.calibrate), &run) != 0) return explain_failure("run a probe", errno);
    TRY(attach(trampolines ? all.fexit_ioctl : all.kretprobe_ioctl));
    return attach(trampolines ? all.fentry_ioctl : all.kprobe_ioctl);
  }

  Result<> attach(bpf_program* program) {
    const std::string name = bpf_program__section_name(program);
    bpf_program* twin =
        bpf_object__find_program_by_name(skeleton->obj, (std::string(bpf_program__name(program)) + "_twin").c_str());
    // The twin must run second. A tracepoint runs its programs in the order of attaching, and a trampoline in reverse.
    const bool twin_first = bpf_program__type(program) == BPF_PROG_TYPE_TRACING;
    for (bpf_program* next : {twin_first ? twin : program, twin_first ? program : twin}) {
      if (next == nullptr) continue;
      bpf_link* link = bpf_program__attach(next);
      if (link == nullptr) return explain_failure("attach " + name, errno);
      links.emplace_back(link);
    }
    programs.push_back(bpf_program__fd(program));
    names.push_back(name);
    return {};
  }
};

Result<Probes> Probes::attach(const ProbeOptions& options, std::function<void(ByteView)> on_record) {
  libbpf_set_print(options.verbose ? print_libbpf : nullptr);
  auto loaded = std::make_unique<Loaded>();
  if (options.force_kprobes || !loaded->load(options, true)) {
    loaded = std::make_unique<Loaded>();
    TRY(loaded->load(options, false));
  }
  const auto& all = loaded->skeleton->progs;
  for (bpf_program* required : {all.kprobe_mmap, all.kprobe_release, all.trace_job, all.trace_debug_point,
                                all.trace_request, all.trace_response, all.trace_interrupt}) {
    TRY(loaded->attach(required));
  }
  // Only some generations of the driver have these. The capture lists those that attached.
  for (bpf_program* optional : {all.trace_job_queue, all.trace_worker, all.kprobe_command_error}) {
    std::ignore = loaded->attach(optional);
  }
  if (loaded->attach(all.kretprobe_timeout)) std::ignore = loaded->attach(all.kprobe_timeout);

  loaded->on_record = std::move(on_record);
  const auto deliver = [](void* context, void* data, size_t size) {
    const ByteView record(static_cast<const char*>(data), size);
    // A record may not fill the room reserved for it, and the rest is not ours to pass on.
    static_cast<Loaded*>(context)->on_record(record.substr(0, load<rec_header>(record).size));
    return 0;
  };
  loaded->ring.reset(ring_buffer__new(bpf_map__fd(loaded->skeleton->maps.ring), deliver, loaded.get(), nullptr));
  if (!loaded->ring) return explain_failure("map the event ring", errno);
  loaded->skeleton->bss->rescued_events = 0;  // a twin that was attached first has been running alone
  return Probes(std::move(loaded));
}

Probes::Probes(std::unique_ptr<Loaded> loaded) : loaded_(std::move(loaded)) {}
Probes::Probes(Probes&&) noexcept = default;
Probes::~Probes() = default;

const std::vector<std::string>& Probes::attached() const { return loaded_->names; }

int Probes::wake_fd() const { return ring_buffer__epoll_fd(loaded_->ring.get()); }

void Probes::drain() { ring_buffer__consume(loaded_->ring.get()); }

uint64_t Probes::lost() const {
  // The kernel counts each time that it skips a program; the program's twin makes up for nearly all of those.
  uint64_t skipped = 0;
  for (const int program : loaded_->programs) {
    bpf_prog_info info{};
    uint32_t size = sizeof info;
    if (bpf_obj_get_info_by_fd(program, &info, &size) == 0) skipped += info.recursion_misses;
  }
  const auto& counters = *loaded_->skeleton->bss;
  return counters.lost_events + skipped - std::min<uint64_t>(skipped, counters.rescued_events);
}

void Probes::want(const rec_wanted& request) {
  const std::array<uint64_t, 2> key{request.client, request.slot};
  bpf_map_update_elem(bpf_map__fd(loaded_->skeleton->maps.wanted), key.data(), &request, BPF_ANY);
  loaded_->skeleton->bss->any_wanted = true;
}

}  // namespace xdna
