// What the probes remember of each open NPU file: whether it is followed, and where its buffers are mapped.
#pragma once

#include "emit.bpf.h"
#include "formats/ioctl.h"

#define MAX_ANCESTORS 256
#define TRACKED_JOBS 8

const volatile __u64 npu_minors = 0;  // a bit for each amdxdna node
const volatile __u32 root_pid = 0;    // this process and its descendants are followed

struct client {
  __u32 id;  // 0 if not followed
  __u32 pad;
  __u64 heap_shift[XDNA_HEAP_CHUNKS];  // from a device address to the process's own
};

struct key {
  __u64 client;
  __u64 value;
};

struct buffer {
  __u64 address;
  __u64 bytes;
  __u64 copied;
};

struct context {
  __u64 next_seq;
  __u64 packets[TRACKED_JOBS];  // the address of each recent job's packet, by seq
  __u64 refilled_ns;
  __s64 spent[2];  // of the sampling budgets for repeated and for new shapes
};

#define MAP(name, kind, key_type, value_type, entries) \
  struct {                                             \
    __uint(type, kind);                                \
    __uint(max_entries, entries);                      \
    __type(key, key_type);                             \
    __type(value, value_type);                         \
  } name SEC(".maps")

MAP(clients, BPF_MAP_TYPE_HASH, __u64, struct client, 1024);  // by struct file
// Client ids are never reused, so what a closed client leaves behind simply ages out.
MAP(buffers, BPF_MAP_TYPE_LRU_HASH, struct key, struct buffer, 32768);   // by handle
MAP(offsets, BPF_MAP_TYPE_LRU_HASH, struct key, __u64, 4096);            // map offset to handle
MAP(contexts, BPF_MAP_TYPE_LRU_HASH, struct key, struct context, 1024);  // by handle
MAP(syncobjs, BPF_MAP_TYPE_LRU_HASH, struct key, __u64, 1024);           // syncobj to context handle

__u32 last_client;

static __always_inline void* find(void* map, __u32 client, __u64 value) {
  const struct key key = {client, value};
  return bpf_map_lookup_elem(map, &key);
}

static __always_inline void remember(void* map, __u32 client, __u64 value, const void* data) {
  const struct key key = {client, value};
  bpf_map_update_elem(map, &key, data, BPF_ANY);
}

static __always_inline void forget(void* map, __u32 client, __u64 value) {
  const struct key key = {client, value};
  bpf_map_delete_elem(map, &key);
}

struct ancestry {
  struct task_struct* task;
  bool found;
};

static long climb(__u32 index, struct ancestry* walk) {
  struct task_struct* task = walk->task;
  walk->found = visible_id(BPF_CORE_READ(task, group_leader)) == root_pid;
  walk->task = BPF_CORE_READ(task, real_parent);
  return walk->found || walk->task == task;
}

// The recorder adopts orphans, so ancestry follows every fork and exec with no hook on either.
static __noinline int add_client(__u64 file, __u32 minor) {
  struct ancestry walk = {(void*)bpf_get_current_task(), false};
  bpf_loop(MAX_ANCESTORS, climb, &walk, 0);
  const struct client client = {.id = walk.found ? __sync_fetch_and_add(&last_client, 1) + 1 : 0};
  if (bpf_map_update_elem(&clients, &file, &client, BPF_NOEXIST) != 0 || !walk.found) return 0;
  struct rec_client* record = RESERVE(struct rec_client, REC_CLIENT, 0, client.id);
  if (!record) return 0;
  bpf_get_current_comm(record->comm, sizeof(record->comm));
  record->minor = minor;
  submit(record);
  return 0;
}

// The followed client behind a file, or NULL. A graphics ioctl costs only the first test.
static __always_inline struct client* followed_client(__u64 file) {
  const __u32 device = BPF_CORE_READ((struct file*)file, f_inode, i_rdev);
  const __u32 minor = device & ((1U << MINOR_BITS) - 1);
  if (device >> MINOR_BITS != ACCEL_MAJOR || minor >= 64 || !(npu_minors >> minor & 1)) return NULL;
  struct client* client = bpf_map_lookup_elem(&clients, &file);
  if (!client) {
    add_client(file, minor);
    client = bpf_map_lookup_elem(&clients, &file);
    if (!client) __sync_fetch_and_add(&lost_events, 1);
  }
  return client && client->id != 0 ? client : NULL;
}

static __always_inline __u64* heap_shift(struct client* client, __u64 device_address) {
  const __u64 chunk = (device_address - XDNA_HEAP_BASE) / XDNA_HEAP_CHUNK;
  return chunk < XDNA_HEAP_CHUNKS ? &client->heap_shift[chunk] : NULL;
}

// Where the process sees an address in the device heap, or 0.
static __always_inline __u64 heap_address(struct client* client, __u64 device_address) {
  const __u64* shift = heap_shift(client, device_address);
  return shift && *shift != 0 ? device_address + *shift : 0;
}
