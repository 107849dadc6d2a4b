#include "bundle/bundle.h"

#include "analysis/carried_proof.h"
#include "analysis/diagnose.h"
#include "base/file.h"
#include "base/reserved_file.h"
#include "base/text.h"
#include "capture/reader.h"
#include "capture/writer.h"
#include "timeline/load.h"

namespace xdna {
namespace {

bool is_fastflowlm(const Diagnosis& diagnosis, const Recording& recording) {
  const std::string& name = diagnosis.process ? diagnosis.process->name : recording.program;
  if (name.starts_with("flm") || diagnosis.fastflowlm || !diagnosis.dimensions.empty()) return true;
  return std::ranges::any_of(diagnosis.findings, [](const Finding& finding) {
    return finding.place && finding.place->phase != flm::Phase::Unknown;
  });
}

BundleContents::Recipient recipient_of(const Diagnosis& diagnosis, const Recording& recording) {
  using enum BundleContents::Recipient;
  if (diagnosis.owner == Owner::Driver) return Driver;
  return is_fastflowlm(diagnosis, recording) ? FastFlowLm : Program;
}

size_t count_designs(const Timeline& timeline) {
  std::set<BlobId> designs;
  for (const Context& context : timeline.contexts) designs.insert(context.pdis.begin(), context.pdis.end());
  std::erase_if(designs, [&](BlobId id) { return !timeline.compressed_blobs.contains(id); });
  return designs.size();
}

/// From the library's name in a stack, the only place where a capture has it.
std::string xrt_version(const Timeline& timeline) {
  constexpr std::string_view kLibrary = "libxrt_coreutil.so.";
  for (const Stack& stack : timeline.stacks) {
    for (const std::string& frame : stack.user) {
      const size_t at = frame.find(kLibrary);
      if (at == std::string::npos) continue;
      const std::string version = frame.substr(at + kLibrary.size());
      return version.substr(0, version.find_first_of(")+"));
    }
  }
  return "";
}

void add_proof(const Timeline& original, EventSink& out) {
  std::optional<pb::CoreProof> proof = proof_of_hang(original);
  if (!proof) return;
  pb::Event event;
  *event.mutable_core_proof() = std::move(*proof);
  out.add(original.recording.end_ns, event);
}

}  // namespace

Result<Bundle> make_bundle(const std::string& capture, const std::string& output, BundleOptions options,
                           const std::function<Result<>()>& once_open) {
  Fd input = TRY(open_input(capture));
  ReservedFile redacted = TRY(ReservedFile::open(output));
  Fd written = TRY(open_input(output));
  if (once_open) TRY(once_open());
  CaptureReader reader = TRY(within(printable(capture), CaptureReader::open(std::move(input))));
  Verdict original_verdict{};
  size_t log_lines = 0;
  {
    CaptureWriter writer(redacted.take(), Redactor::redact(reader.header()));
    Redactor redactor(reader.header(), writer, options);
    redactor.original().recording.damage = reader.read_events(redactor);
    add_proof(redactor.original(), writer);
    TRY(within(printable(output), writer.flush()));
    original_verdict = diagnose(redactor.original()).verdict;
    log_lines = redactor.original().log.size();
  }
  const Timeline timeline = TRY(within(printable(output), load_timeline(std::move(written))));
  const Diagnosis diagnosis = diagnose(timeline);
  const size_t designs = count_designs(timeline);
  const BundleContents contents{.recipient = recipient_of(diagnosis, timeline.recording),
                                .recording = timeline.recording,
                                .xrt_version = xrt_version(timeline),
                                .submissions = timeline.jobs.size(),
                                .contexts = timeline.contexts.size(),
                                .streams = timeline.compressed_blobs.size() + timeline.shelved_blobs.size() - designs,
                                .designs = designs,
                                .stacks = timeline.stacks.size(),
                                .log_lines = timeline.log.size(),
                                .withheld_log_lines = log_lines - timeline.log.size(),
                                .with_code = options.keep_code && timeline.stripped_blobs.empty(),
                                .needs_xclbins = !timeline.stripped_blobs.empty()};
  return Bundle{report_on_bundle(diagnosis, contents), original_verdict};
}

}  // namespace xdna
