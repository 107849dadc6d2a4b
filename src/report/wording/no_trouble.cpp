// A capture in which no rule found anything.
#include "report/wording/words.h"

namespace xdna::wording {
namespace {

std::string work_text(const grounds::NoTrouble& calm, const CaptureSummary& source) {
  if (source.submissions == 0) {
    if (source.many_programs) return "nothing was submitted in the time recorded";
    return calm.opened_npu ? "the program opened the NPU and submitted nothing" : "the program did not use the NPU";
  }
  if (calm.in_flight != 0) {
    return fmt::format("{} finished, and {} had only just begun when the capture ended",
                       count_text(calm.finished, "submission"), calm.in_flight);
  }
  if (calm.finished == 1) return "the one submission finished";
  return fmt::format("all {} submissions finished", calm.finished);
}

/// A crash is the news in a report that has no other.
void add_crash(const Diagnosis& diagnosis, Words& words) {
  const auto crash = std::ranges::find(diagnosis.findings, FindingKind::ClientCrash, &Finding::kind);
  if (crash == diagnosis.findings.end()) return;
  words.text += "; " + words_for(*crash, diagnosis).text;
  words.told.push_back(&*crash);
  words.happened = "The program crashed, though nothing went wrong on the NPU.";
  words.advice = "Send its core dump (`coredumpctl`) to whoever wrote it.";
  words.next_step = "The crash did not follow any trouble on the NPU. Its core dump (`coredumpctl`) may say more.";
}

}  // namespace

Words words_for(const grounds::NoTrouble& calm, const Diagnosis& diagnosis) {
  const CaptureSummary source = diagnosis.source.value_or(CaptureSummary{});
  Words words;
  if (source.derived) {
    words.text = fmt::format("no defect found in {}", count_text(source.commands, "run"));
    words.happened = "No mistake was found in the program's instructions for the NPU.";
    words.advice = words.next_step = "To see what a device does, replay it without --offline.";
    return words;
  }

  words.text = work_text(calm, source);
  words.happened = source.submissions == 0 ? "The NPU was given no work." : "Nothing hung on the NPU.";
  words.advice = "If the program seemed stuck, the cause is elsewhere.";
  words.next_step = "If the program seemed to hang, it was busy or waiting somewhere other than the NPU.";
  if (!calm.opened_npu && !source.many_programs) {
    words.advice = "If the program hands its work to a server, record the server.";
    words.next_step += " If it hands its work to a server, record the server.";
  }
  if (source.submissions != 0) {
    words.evidence = {fmt::format("{} in {} ran {}; the longest took {}.", count_text(source.submissions, "submission"),
                                  count_text(calm.contexts, "context"), count_text(source.commands, "stream"),
                                  duration_text(calm.longest_ns))};
  }
  if (source.streams_checked != 0) {
    words.ruled_out.push_back(fmt::format("A defect in the {} that could be checked against design and buffers.",
                                          count_text(source.streams_checked, "stream")));
  }
  words.ruled_out.push_back(fmt::format("A stuck job, a failed command, {}and a wait that no job stands behind.",
                                        source.unprivileged ? "" : "a silent firmware, "));
  add_crash(diagnosis, words);
  return words;
}

}  // namespace xdna::wording
