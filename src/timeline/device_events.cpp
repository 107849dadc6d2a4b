#include "timeline/device_events.h"

#include "base/text.h"
#include "formats/mailbox.h"

namespace xdna {
namespace {

std::optional<uint32_t> field(std::string_view line, std::string_view label) {
  const auto value = logged_number(line, label);
  return value ? std::optional(low_word(*value)) : std::nullopt;
}

}  // namespace

void DeviceEvents::add(uint64_t time_ns, const pb::Interrupt& interrupt) {
  if (!interrupt.worker()) {
    last_interrupts_[interrupt.irq()] = timeline_.interrupts.size();
    timeline_.interrupts.push_back({time_ns, interrupt.irq()});
  } else if (const auto last = last_interrupts_.find(interrupt.irq()); last != last_interrupts_.end()) {
    timeline_.interrupts[last->second].served = true;
  }
}

void DeviceEvents::add(const Fault& fault) {
  timeline_.faults.push_back(fault);
  timeline_.last_failure_ns = std::max(timeline_.last_failure_ns, fault.time_ns);
}

void DeviceEvents::add(uint64_t time_ns, const pb::Power& power) {
  std::vector<PowerChange>& changes = timeline_.power;
  const bool open = !changes.empty() && changes.back().end_ns == 0;
  if (open) changes.back().end_ns = time_ns;  // unless this is its return, that was lost
  if (!power.returned()) {
    changes.push_back({time_ns, 0, 0, power.resume()});
  } else if (open && changes.back().resume == power.resume() && power.result() < 0) {
    changes.back().result = power.result();
    timeline_.last_failure_ns = std::max(timeline_.last_failure_ns, time_ns);
  }
}

void DeviceEvents::add(uint64_t time_ns, const pb::Log& log) {
  const std::string_view line = log.text();
  timeline_.log.push_back({time_ns, printable(line)});
  // The kernel logs a fault only where no handler took it, and its tracepoint may have given it already.
  if (const auto address =
          line.find("IO_PAGE_FAULT") != std::string_view::npos ? logged_number(line, "address=") : std::nullopt;
      address && (timeline_.faults.empty() || !timeline_.faults.back().write)) {
    add(Fault{time_ns, *address, std::nullopt});
  }
  idle_dump_ = mailbox::dumps_idle_context(line).value_or(idle_dump_);
  if (idle_dump_) return;
  if (line.find("Firmware timeout state capture") != std::string_view::npos) {
    timeline_.health.emplace_back().time_ns = time_ns;
    timeline_.health.back().op_index = mailbox::kNoOpIndex;
  }
  if (timeline_.health.empty() || timeline_.health.back().context) return;
  Health& health = timeline_.health.back();
  health.op_index = field(line, "TXN OP ID: ").value_or(health.op_index);
  health.fatal_type = field(line, "Fatal error type: ").value_or(health.fatal_type);
  health.exception_type = field(line, "Fatal error exception type: ").value_or(health.exception_type);
  health.exception_pc = field(line, "Fatal error exception PC: ").value_or(health.exception_pc);
  if (const auto index = field(line, "Timed out sub command ID: ")) health.sub_command = index;
}

}  // namespace xdna
