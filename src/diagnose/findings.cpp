#include "diagnose/findings.h"

#include <fmt/format.h>

#include "base/text.h"

namespace xdna {
namespace {

std::string with_descriptor(const Waiter& waiter) {
  return fmt::format("{}, descriptor {},", name_of(waiter.channel), waiter.descriptor);
}

std::string link_text(const Waiter& waiter) {
  std::string who = with_descriptor(waiter);
  const bool sends = waiter.channel.direction == Direction::Mm2s;
  switch (waiter.blocked) {
    case Blocked::NoToken: return name_of(waiter.channel) + " has no task left that issues a token";
    case Blocked::NoTask:
      return fmt::format("{} has no task left, having {} {} B in this run", name_of(waiter.channel),
                         sends ? "sent" : "taken", waiter.moved_bytes);
    case Blocked::OnLock: return fmt::format("{} waits for lock {}", who, waiter.lock % kMemoryTileOwnLocks);
    case Blocked::OnData:
      return fmt::format("{} has {} of its {} B and waits for the rest", who, waiter.descriptor_done,
                         waiter.descriptor_bytes);
    case Blocked::OnRoom:
      return fmt::format("{} has had {} of its {} B taken and waits to send the rest", who, waiter.descriptor_done,
                         waiter.descriptor_bytes);
    case Blocked::NoRoute:
      return fmt::format("{} sends {} B into column {}, where the design has no route for it", who,
                         waiter.descriptor_bytes, waiter.channel.tile.column);
    case Blocked::NoSource:
      return fmt::format("{} expects {} B, and the design has no route that leads to it", who, waiter.descriptor_bytes);
    case Blocked::BadDescriptor: return who + " is not valid for that channel";
    case Blocked::HostFault: return who + " uses an address that is not mapped";
  }
  return who;
}

/// The link at which the byte counts disagree: a descriptor left part full, or else the awaited channel.
const Waiter& short_link(const Stall& stall) {
  const auto partial = std::find_if(stall.chain.rbegin(), stall.chain.rend(), [](const Waiter& waiter) {
    return waiter.blocked == Blocked::OnData && waiter.descriptor_done != 0;
  });
  return partial != stall.chain.rend() && &*partial != &stall.chain.front() ? *partial : stall.chain.front();
}

}  // namespace

Finding describe(const Stall& stall) {
  const Waiter& awaited = stall.chain.front();
  const Waiter& link = short_link(stall);
  Finding finding{stall.doubt.empty() ? "deadlock" : "possible-deadlock",
                  stall.doubt.empty() ? Severity::Defect : Severity::Hazard,
                  {}};
  finding.op = stall.op;
  finding.root = stall.chain.back().channel;
  finding.channel = link.channel;
  finding.descriptor = link.descriptor;
  const bool receives = link.channel.direction == Direction::S2mm;
  // A task carried over from an earlier run was not queued in this one.
  const uint64_t queued =
      link.blocked == Blocked::NoToken ? link.queued_bytes : std::max(link.queued_bytes, link.descriptor_bytes);
  finding.bytes_sent = &link != &awaited ? link.descriptor_done : (receives ? link.moved_bytes : queued);
  finding.bytes_expected = &link != &awaited ? link.descriptor_bytes : (receives ? queued : link.moved_bytes);
  for (const Waiter& waiter : stall.chain) {
    finding.chain.push_back(link_text(waiter));
    finding.chain_channels.push_back(waiter.channel);
  }

  std::string why = finding.chain.front();
  if (&link != &awaited) {
    why = fmt::format("{} gets only {} of the {} B that it expects", with_descriptor(link), link.descriptor_done,
                      link.descriptor_bytes);
  } else if (awaited.blocked == Blocked::OnData) {
    why = fmt::format("{} expects {} B and gets only {} B", with_descriptor(link), queued, link.moved_bytes);
  } else if (awaited.blocked == Blocked::OnRoom) {
    why = fmt::format("{} sends {} B and the design takes only {} B", with_descriptor(link), queued, link.moved_bytes);
  }
  finding.text = fmt::format(
      "op {} {} {}{}: {}", stall.op, stall.doubt.empty() ? "waits for ever" : "may wait for ever",
      stall.is_poll ? "in a poll" : "for a token", &link != &awaited ? " of " + name_of(awaited.channel) : "", why);
  if (!stall.doubt.empty()) finding.text += ". This is not proved, because " + stall.doubt;
  if (finding.chain.size() == 1) finding.chain.clear();
  return finding;
}

Finding describe(const Defect& defect) {
  constexpr std::array kKinds{"unrouted-push",  "buffer-overrun", "missing-argument", "unpatched-descriptor",
                              "bad-descriptor", "queue-overflow", "queue-hazard",     "descriptor-reuse"};
  Finding finding{
      kKinds[static_cast<size_t>(defect.kind)], is_hazard(defect.kind) ? Severity::Hazard : Severity::Defect, {}};
  finding.op = defect.op;
  finding.channel = defect.channel;
  finding.descriptor = defect.descriptor;
  if (defect.kind <= DefectKind::MissingArgument) {
    finding.bytes_sent = defect.bytes_sent;
    finding.bytes_expected = defect.bytes_expected;
  }
  if (defect.kind == DefectKind::Overrun || defect.kind == DefectKind::MissingArgument)
    finding.argument = defect.argument;

  std::string what;
  switch (defect.kind) {
    case DefectKind::Unrouted:
      what = fmt::format("sends {} B into column {}, where the design has no route for it", defect.bytes_sent,
                         defect.channel.tile.column);
      break;
    case DefectKind::Overrun:
      what = fmt::format("reaches {} B into buffer {}, which has only {} B", defect.bytes_sent, defect.argument,
                         defect.bytes_expected);
      break;
    case DefectKind::MissingArgument:
      what = fmt::format("uses buffer {}, which was not passed", defect.argument);
      break;
    case DefectKind::Unpatched: what = "is never given a buffer's address"; break;
    case DefectKind::BadDescriptor: what = "is not valid for that channel"; break;
    case DefectKind::QueueOverflow: what = "is pushed onto a full task queue, which drops it"; break;
    case DefectKind::QueueHazard: what = "is pushed while the four-deep task queue may still be full"; break;
    case DefectKind::ReuseHazard: what = "is rewritten while a queued task may still need it"; break;
  }
  finding.text =
      fmt::format("from op {}, {}, descriptor {}, {}", defect.op, name_of(defect.channel), defect.descriptor, what);
  return finding;
}

Finding describe(const flm::Mismatch& mismatch) {
  Finding finding{"shape", Severity::Defect, mismatch.text};
  finding.dimensions = mismatch.keys;
  if (mismatch.channel) {
    finding.channel = mismatch.channel;
    finding.bytes_sent = mismatch.bytes_sent;
    finding.bytes_expected = mismatch.bytes_expected;
  }
  return finding;
}

std::string headline(const std::vector<Finding>& findings) {
  const auto opening = [](const Finding& finding) { return finding.text.substr(0, finding.text.find(". ")); };
  const bool explained = findings.size() > 1 && findings[1].kind == "shape";
  return opening(findings[0]) + (explained ? "; " + opening(findings[1]) : "");
}

void advise_on_mismatch(Report& report) {
  for (const Finding& finding : report.findings) {
    for (const std::string& key : finding.dimensions) add_once(report.dimensions, key);
  }
  if (std::ranges::any_of(report.findings, [](const Finding& finding) { return finding.kind == "shape"; })) {
    report.next_step = fmt::format(
        "FastFlowLM's xclbins are built for one model shape, and {} not fit these. `xdna-trace check "
        "--model MODEL_DIR` lists the values that do, and the installed xclbins that fit this model.",
        (report.dimensions.empty() ? "this model" : "this model's " + list_text(report.dimensions)) +
            (report.dimensions.size() > 1 ? " do" : " does"));

  } else {
    report.next_step =
        "The fault is in the application or its kernels, not in the driver: the stream was not made for this xclbin "
        "or these buffers. Use an xclbin built for the same shape, or send this report to whoever generates the "
        "stream.";
  }
}

}  // namespace xdna
