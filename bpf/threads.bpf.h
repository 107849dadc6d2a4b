// Reads one thread's registers and kernel stack on request, without stopping it.
#pragma once

#include "emit.bpf.h"

#define MAX_FRAMES 48

__u32 wanted_tid;
__u64 frames[MAX_FRAMES];

SEC("iter/task")
int read_thread(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (!task || visible_id(task) != wanted_tid) return 0;
  struct seq_file* out = context->meta->seq;
  struct rec_thread thread = {.running = task->__state == TASK_RUNNING};
  if (!thread.running && !(task->flags & PF_KTHREAD)) {
    const struct pt_regs* saved = (void*)bpf_task_pt_regs(task);
    thread.pc = BPF_CORE_READ(saved, ip);
    thread.sp = BPF_CORE_READ(saved, sp);
    thread.bp = BPF_CORE_READ(saved, bp);
  }
  bpf_seq_write(out, &thread, sizeof(thread));

  static const char format[] = "%pB\n";
  const long bytes = thread.running ? 0 : bpf_get_task_stack(task, frames, sizeof(frames), 0);
  for (int i = 0; i < MAX_FRAMES && i * 8L < bytes; ++i) bpf_seq_printf(out, format, sizeof(format), &frames[i], 8);
  return 0;
}
