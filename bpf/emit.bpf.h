// Writing records to the ring, and counting those that do not fit.
#pragma once

#include "kernel.bpf.h"
#include "records.h"

#define RING_BYTES (16 << 20)
#define WAKE_BYTES (1 << 20)
#define SMALL_PIECE 160
#define LARGE_PIECE (16 << 10)

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, RING_BYTES);
} ring SEC(".maps");

__u64 lost_events;

// The collector's PID namespace, in which ids are reported.
__u32 pid_level;
__u64 pid_namespace;

static __always_inline void read_upid(struct pid* pid, __u32 level, int* nr, __u64* ns) {
  struct upid* entry =
      (void*)pid + bpf_core_field_offset(pid->numbers) + (__u64)level * bpf_core_type_size(struct upid);
  *nr = BPF_CORE_READ(entry, nr);
  *ns = (__u64)BPF_CORE_READ(entry, ns);
}

// A task's id as the collector sees it, or 0 if it cannot.
static __noinline __u32 visible_id(struct task_struct* task) {
  struct pid* pid = BPF_CORE_READ(task, thread_pid);
  int nr = 0;
  __u64 ns = 0;
  if (BPF_CORE_READ(pid, level) >= pid_level) read_upid(pid, pid_level, &nr, &ns);
  return ns == pid_namespace ? nr : 0;
}

static __always_inline void fill_header(struct rec_header* header, __u16 kind, __u16 flags, __u32 size, __u32 client) {
  const __u64 ids = bpf_get_current_pid_tgid();
  *header = (struct rec_header){kind, flags, size, bpf_ktime_get_boot_ns(), ids >> 32, (__u32)ids, client, 0};
  if (pid_level == 0) return;
  struct task_struct* task = (void*)bpf_get_current_task();
  const __u32 tid = visible_id(task);
  // Kernel workers lie outside the namespace; keep them apart from its own threads.
  header->tid = tid != 0 ? tid : header->tid | 1U << 30;
  header->pid = visible_id(BPF_CORE_READ(task, group_leader));
}

// Evaluates to a zeroed record with its header filled in, or to NULL.
#define RESERVE(type, kind, flags, client)                                          \
  ({                                                                                \
    type* reserved = bpf_ringbuf_reserve(&ring, sizeof(type), 0);                   \
    if (reserved) {                                                                 \
      __builtin_memset(reserved, 0, sizeof(type));                                  \
      fill_header((struct rec_header*)reserved, kind, flags, sizeof(type), client); \
    } else {                                                                        \
      __sync_fetch_and_add(&lost_events, 1);                                        \
    }                                                                               \
    reserved;                                                                       \
  })

static __always_inline __u64 ring_backlog(void) { return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA); }

// The collector polls, so a wake-up is spent only on a backlog.
static __always_inline void submit(void* record) {
  bpf_ringbuf_submit(record, ring_backlog() > WAKE_BYTES ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline void emit_values(__u16 kind, __u16 flags, __u32 a, __u32 b, __u32 c) {
  struct rec_values* record = RESERVE(struct rec_values, kind, flags, 0);
  if (!record) return;
  record->values[0] = a;
  record->values[1] = b;
  record->values[2] = c;
  submit(record);
}

struct copy {
  __u64 address;
  __u32 total;
  __u32 kind;
  __u32 tag;
};

// Returns nonzero to stop. A piece that is left out makes the recorder drop the whole copy.
static __always_inline long copy_piece(const struct copy* copy, __u32 offset, const __u32 capacity) {
  __u64 bytes = copy->total - offset;
  if (bytes > capacity) bytes = capacity;
  struct rec_data* record = bpf_ringbuf_reserve(&ring, sizeof(*record) + capacity, 0);
  if (!record) {
    __sync_fetch_and_add(&lost_events, 1);
    return 1;
  }
  fill_header(&record->header, REC_DATA, copy->kind, sizeof(*record) + bytes, 0);
  record->tag = copy->tag;
  record->total = copy->total;
  record->offset = offset;
  record->pad = 0;
  // Repeats the bound in a form that the compiler cannot hide from the verifier.
  asm volatile("" : "+r"(bytes));
  if (bytes > capacity || bpf_probe_read_user(record + 1, bytes, (void*)(copy->address + offset)) != 0) {
    bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
    return 1;
  }
  submit(record);
  return 0;
}

static long copy_large_piece(__u32 index, const struct copy* copy) {
  return copy_piece(copy, index * LARGE_PIECE, LARGE_PIECE);
}

// Sends a range of the current process's memory. Global, so that the verifier checks it once.
__noinline int emit_data(__u32 kind, __u32 tag, __u64 address, __u32 bytes) {
  struct copy copy = {address, bytes, kind, tag};
  if (address == 0 || bytes == 0 || bytes > REC_MAX_DATA) return 0;
  if (bytes <= SMALL_PIECE) return (int)copy_piece(&copy, 0, SMALL_PIECE);
  bpf_loop((bytes + LARGE_PIECE - 1) / LARGE_PIECE, copy_large_piece, &copy, 0);
  return 0;
}
