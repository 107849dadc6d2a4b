// Reads one thread on request, without stopping it. The collector attaches these iterators to that thread alone.
#pragma once

#include "identity.bpf.h"

#define MAX_FRAMES 48

SEC("iter/task")
int read_identity(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (!task) return 0;
  const struct rec_task answer = {.identity = identity_of(task),
                                  .pid = visible_id(task->group_leader),
                                  .kernel_thread = (task->flags & PF_KTHREAD) != 0};
  bpf_seq_write(context->meta->seq, &answer, sizeof(answer));
  return 0;
}

SEC("iter/task")
int read_thread(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (!task) return 0;
  struct seq_file* out = context->meta->seq;
  struct rec_thread thread = {.running = task->__state == TASK_RUNNING};
  if (!thread.running && !(task->flags & PF_KTHREAD)) {
    const struct pt_regs* saved = (void*)bpf_task_pt_regs(task);
    thread.pc = BPF_CORE_READ(saved, ip);
    thread.sp = BPF_CORE_READ(saved, sp);
    thread.bp = BPF_CORE_READ(saved, bp);
  }
  bpf_seq_write(out, &thread, sizeof(thread));
  if (thread.running) return 0;

  static const char format[] = "%pB\n";  // a return address, as symbol+offset/size [module]
  __u64 frames[MAX_FRAMES] = {};
  const long count = (long)(bpf_get_task_stack(task, frames, sizeof(frames), 0) / sizeof(frames[0]));
  for (int i = 0; i < MAX_FRAMES && i < count && frames[i] != 0; ++i)
    bpf_seq_printf(out, format, sizeof(format), &frames[i], sizeof(frames[i]));
  return 0;
}
