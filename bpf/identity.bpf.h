// Who each process was when it used the NPU. The collector opens a process for the recorder, and the probes read a
// stream late, only while it is still the same process with the same ids.
#pragma once

#include "ring.bpf.h"

// Captures round their times down, so `since_ns` is rounded down further.
#define SINCE_STEP_NS 1024

MAP(identities, BPF_MAP_TYPE_LRU_HASH, __u32, struct rec_identity, 4096);  // by pid, as the collector sees it

static __always_inline struct rec_identity identity_of(struct task_struct* task) {
  const struct cred* cred = task->real_cred;
  return (struct rec_identity){.start_ns = task->group_leader->start_boottime,
                               .exec_id = task->self_exec_id,
                               .uid = cred->uid.val,
                               .euid = cred->euid.val,
                               .suid = cred->suid.val,
                               .gid = cred->gid.val,
                               .egid = cred->egid.val,
                               .sgid = cred->sgid.val};
}

static __always_inline __u32 current_pid(void) {
  if (pid_level == 0) return bpf_get_current_pid_tgid() >> 32;
  return visible_id(BPF_CORE_READ((struct task_struct*)bpf_get_current_task(), group_leader));
}

// Runs before each call is recorded. Global, so that it has a stack frame of its own.
__noinline int note_caller(void) {
  const __u32 pid = current_pid();
  struct rec_identity now = identity_of(bpf_get_current_task_btf());
  const struct rec_identity* known = bpf_map_lookup_elem(&identities, &pid);
  if (known && rec_same_identity(known, &now)) return 0;
  now.since_ns = bpf_ktime_get_boot_ns() / SINCE_STEP_NS * SINCE_STEP_NS;
  bpf_map_update_elem(&identities, &pid, &now, BPF_ANY);
  return 0;
}

static __always_inline bool caller_is(const struct rec_process* process) {
  note_caller();  // it may have changed while it waited
  const __u32 pid = current_pid();
  const struct rec_identity* known = bpf_map_lookup_elem(&identities, &pid);
  return pid == process->pid && known && known->since_ns <= process->seen_ns;
}
