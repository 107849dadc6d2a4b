#include "bundle/bundle.h"

#include <fmt/format.h>

#include "analysis/diagnose.h"
#include "base/file.h"
#include "base/text.h"
#include "bundle/redactor.h"
#include "capture/reader.h"
#include "capture/writer.h"
#include "report/text_report.h"
#include "timeline/load.h"

namespace xdna {
namespace {

void address(Bundle& bundle, const Timeline& timeline) {
  const Report& report = bundle.report;
  const std::string& name = report.process ? report.process->name : timeline.recording.program;
  const bool flm = name.starts_with("flm") || !report.dimensions.empty() ||
                   std::ranges::any_of(report.findings, [](const ReportedFinding& finding) {
                     return finding.place && finding.place->phase != flm::Phase::Unknown;
                   });
  bundle.owner = "the authors of the program";
  if (report.owner == Owner::Driver || flm) {
    bundle.owner = report.owner == Owner::Driver ? "amd/xdna-driver" : "ROCm/FastFlowLM";
    bundle.tracker = fmt::format("https://github.com/{}/issues", bundle.owner);
  }
}

void list_contents(Bundle& bundle, const Timeline& timeline, bool keep_code) {
  std::set<BlobId> designs;
  for (const Context& context : timeline.contexts) designs.insert(context.pdis.begin(), context.pdis.end());
  const auto design_count = static_cast<size_t>(
      std::ranges::count_if(designs, [&](BlobId id) { return timeline.compressed_blobs.contains(id); }));
  bundle.included = {
      "the kernel, firmware and xdna-trace versions",
      fmt::format("{} in {}, with times, pids, and buffer sizes and addresses",
                  count_text(timeline.jobs.size(), "submission"), count_text(timeline.contexts.size(), "context")),
      count_text(timeline.compressed_blobs.size() - design_count, "instruction stream") +
          ", from which the model's dimensions and the prompt's length can be read",
      count_text(design_count, "design") + (keep_code ? ", whole, with the vendor's core code"
                                                      : ": hashes, routes, descriptors, and which tiles have code"),
      fmt::format("{} of the driver's log", count_text(timeline.log.size(), "line")),
      count_text(timeline.stacks.size(), "stack") + ": kernel frames, and those in XRT, libc and FastFlowLM"};
  bundle.left_out = {"buffer contents, and so weights and prompts", "arguments, environment and paths",
                     "user and host names", "the names and frames of other programs"};
  if (!keep_code) bundle.left_out.emplace_back("core code");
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

std::string markdown_of(const Bundle& bundle, const Timeline& timeline) {
  const Recording& recording = timeline.recording;
  const auto known = [](const std::string& text) { return text.empty() ? "not known" : text; };
  std::string body =
      fmt::format("Kernel:     {}\nDevice:     {}{}\nFirmware:   {}\nTimeout:    {}\nxdna-trace: " XDNA_VERSION "\n",
                  known(recording.kernel), known(recording.device), recording.virtual_npu ? " (virtual)" : "",
                  known(recording.firmware),
                  recording.timeout_ms                  ? fmt::format("{} ms", *recording.timeout_ms)
                  : recording.timeout_parameter.empty() ? "not a parameter of this driver"
                                                        : "not known");
  body += fmt::format("XRT:        {}\n", known(xrt_version(timeline)));
  body += "\n" + to_text(bundle.report);
  std::string fence = "```";
  while (body.find(fence) != std::string::npos) fence += '`';
  return fmt::format(
      "## NPU report: {0}\n\nFor {1}. <!-- Say here what you ran, and how often it happens. -->\n\n{2}text\n{3}{2}\n\n"
      "The attached capture reproduces this report, and replays without the model:\n\n"
      "```sh\nxdna-trace diagnose CAPTURE\nxdna-trace replay CAPTURE{4}\n```\n\nIt includes:\n\n- {5}\n\nIt leaves out "
      "{6}.\n",
      name_of(bundle.report.verdict), bundle.owner, fence, body,
      timeline.stripped_blobs.empty() ? "" : " --xclbins FOLDER-OF-XCLBINS", fmt::join(bundle.included, "\n- "),
      fmt::join(bundle.left_out, "; "));
}

}  // namespace

Result<Bundle> make_bundle(const std::string& capture, const std::string& output, bool keep_code) {
  Fd input = TRY(open_input(capture));
  CaptureReader reader = TRY(within(printable(capture), CaptureReader::open(std::move(input))));
  Bundle bundle;
  size_t log_lines = 0;
  {
    CaptureWriter writer(TRY(open_output(output)), Redactor::redact(reader.header()));
    Redactor redactor(reader.header(), writer, keep_code);
    redactor.original().recording.damage = reader.read_events(redactor);
    TRY(within(printable(output), writer.flush()));
    bundle.original_verdict = diagnose(redactor.original()).verdict;
    log_lines = redactor.original().log.size();
  }
  const Timeline timeline = TRY(load_timeline(output));
  bundle.report = to_report(diagnose(timeline));
  address(bundle, timeline);
  list_contents(bundle, timeline, keep_code && timeline.stripped_blobs.empty());
  if (log_lines > timeline.log.size())
    bundle.left_out.push_back(count_text(log_lines - timeline.log.size(), "other line") + " of the driver's log");
  bundle.markdown = markdown_of(bundle, timeline);
  return bundle;
}

}  // namespace xdna
