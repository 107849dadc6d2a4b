// Hooks that report only when something has gone wrong, or the device changes its state. All are optional.
#pragma once

#include "emit.bpf.h"

#define MAX_FAULTS_A_SECOND 32
#define IOMMU_FAULT_WRITE 1  // Linux's include/linux/iommu.h

SEC("kprobe/aie2_sched_job_timedout")
int kprobe_timeout(struct pt_regs* regs) {
  emit_values(REC_TIMEOUT, 0, 0, 0, 0);
  return 0;
}

SEC("kretprobe/aie2_sched_job_timedout")
int kretprobe_timeout(struct pt_regs* regs) {
  emit_values(REC_TIMEOUT, 1, regs->ax, 0, 0);
  return 0;
}

SEC("kprobe/amdxdna_cmd_set_error")
int kprobe_command_error(struct pt_regs* regs) {
  emit_values(REC_COMMAND_ERROR, 0, regs->cx, 0, 0);
  return 0;
}

// The response is in the device's memory, or absent if the driver ended the job itself.
static __always_inline int on_response(const __u32* response, bool chain) {
  __u32 words[3] = {0, 0, 0};
  if (!response || bpf_probe_read_kernel(&words[0], 4, response) != 0 || words[0] == 0) return 0;
  if (chain) {
    bpf_probe_read_kernel(&words[1], 4, response + 1);
    bpf_probe_read_kernel(&words[2], 4, response + 2);
  }
  emit_values(REC_STATUS, 0, words[0], words[1], words[2]);
  return 0;
}

SEC("kprobe/aie2_sched_resp_handler")
int kprobe_response(struct pt_regs* regs) { return on_response((void*)regs->si, false); }

SEC("kprobe/aie2_sched_cmdlist_resp_handler")
int kprobe_chain_response(struct pt_regs* regs) { return on_response((void*)regs->si, true); }

__u64 fault_second, faults_this_second;

// Faults can come in storms, of which the first few are evidence enough.
SEC("raw_tp/io_page_fault")
int trace_fault(__u64* args) {
  if (!starts_with(BPF_CORE_READ((struct device*)args[0], driver, name), "amdxdna")) return 0;
  const __u64 second = bpf_ktime_get_boot_ns() / 1000000000;
  faults_this_second = second == fault_second ? faults_this_second + 1 : 1;
  fault_second = second;
  if (faults_this_second > MAX_FAULTS_A_SECOND) return 0;
  emit_values(REC_FAULT, args[2] & IOMMU_FAULT_WRITE, args[1], args[1] >> 32, 0);
  return 0;
}

#define POWER_PROBE(section, name, flags, result) \
  SEC(section) int name(struct pt_regs* regs) {   \
    emit_values(REC_POWER, flags, result, 0, 0);  \
    return 0;                                     \
  }

POWER_PROBE("kprobe/aie2_hw_suspend", kprobe_suspend, 0, 0)
POWER_PROBE("kretprobe/aie2_hw_suspend", kretprobe_suspend, POWER_RETURNED, 0)
POWER_PROBE("kprobe/aie2_hw_resume", kprobe_resume, POWER_RESUME, 0)
POWER_PROBE("kretprobe/aie2_hw_resume", kretprobe_resume, POWER_RESUME | POWER_RETURNED, regs->ax)

SEC("kprobe/amdxdna_remove")
int kprobe_remove(struct pt_regs* regs) {
  emit_header(REC_DRIVER, DRIVER_REMOVED, 0);
  return 0;
}
