// The kernel fields that the probes read. libbpf finds their real offsets at load time.
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define MINOR_BITS 20          // MINORBITS in Linux's include/linux/kdev_t.h
#define PAGE_SHIFT 12          // arch/x86/include/asm/page_types.h
#define TASK_RUNNING 0         // include/linux/sched.h
#define PF_KTHREAD 0x00200000  // likewise

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
  unsigned long di, si, dx, cx, ax, ip, sp, bp;
};

struct upid {
  int nr;
  void* ns;
};

struct pid {
  unsigned int level;
  struct upid numbers[1];
};

struct task_struct {
  unsigned int __state, flags;
  int exit_code;
  char comm[16];
  struct task_struct* real_parent;
  struct task_struct* group_leader;
  struct pid* thread_pid;
  const struct cred* real_cred;
  __u64 start_boottime, self_exec_id;
};

struct inode {
  __u32 i_rdev;
};

typedef struct {
  __u32 val;
} kuid_t;

typedef struct {
  __u32 val;
} kgid_t;

struct cred {
  kuid_t uid, euid, suid;
  kgid_t gid, egid, sgid;
};

struct file {
  struct inode* f_inode;
  const struct cred* f_cred;
};

struct device_driver {
  const char* name;
};

struct device {
  struct device_driver* driver;
};

struct bpf_iter_meta {
  struct seq_file* seq;
};

struct bpf_iter__task {
  struct bpf_iter_meta* meta;
  struct task_struct* task;
};

struct vm_area_struct {
  unsigned long vm_start, vm_end, vm_pgoff;
};

// The driver's own types exist only where its module has BTF.
struct amdxdna_mem {
  void* kva;
};

struct amdxdna_gem_obj {
  struct amdxdna_mem mem;
};

struct amdxdna_sched_job {
  struct amdxdna_gem_obj* cmd_bo;
};

#pragma clang attribute pop
