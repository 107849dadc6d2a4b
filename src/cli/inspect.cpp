#include "report/inspect.h"

#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/text.h"
#include "capture/container.h"
#include "cli/command.h"
#include "formats/files.h"
#include "formats/xclbin.h"
#include "timeline/load.h"

namespace xdna {
namespace {

class Inspect : public Subcommand {
 public:
  [[nodiscard]] Help help() const override {
    return {"inspect", "Show an xclbin, PDI, ELF, stream or capture, or the shapes in a folder of FastFlowLM's xclbins",
            "xdna-trace inspect run.xtrace --submission 5"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("file", path_, "FILE", "What to show, or - for standard input");
    arguments.number("--pid", filter_.pid, "In a capture, only this process");
    arguments.number("--context", filter_.context, "In a capture, only contexts with this handle");
    arguments.number("--submission", filter_.submission, "In a capture, only this submission, with its streams");
    arguments.flag("--unfinished", filter_.unfinished, "In a capture, only jobs that did not complete");
    arguments.flag("--json", json_, "Print JSON");
  }

  Result<int> run() override {
    std::error_code absent;
    const bool is_folder = std::filesystem::is_directory(path_, absent);
    Fd file = is_folder ? Fd() : TRY(open_input(path_));
    Bytes start = is_folder ? Bytes() : TRY(within(printable(path_), read_up_to(file.get(), sizeof(FilePrefix))));
    if (!looks_like_capture(start) &&
        (filter_.pid != 0 || filter_.context != 0 || filter_.submission != 0 || filter_.unfinished)) {
      return usage_error("--pid, --context, --submission and --unfinished are for captures");
    }
    TRY(within(printable(path_), is_folder ? show_sets() : show_file(std::move(file), std::move(start)))
            .and_then(print));
    return kOk;
  }

 private:
  [[nodiscard]] Result<std::string> show_sets() const {
    const auto sets = flm::read_sets(TRY(flm::find_xclbin_folder(path_)));
    if (sets.empty())
      return fail("neither this folder nor any in it has a layer.xclbin; name a file, or FastFlowLM's xclbins folder");
    return json_ ? json_text(sets_json(sets)) : sets_text(sets);
  }

  [[nodiscard]] Result<std::string> show_file(Fd file, Bytes start) const {
    if (looks_like_capture(start)) {
      const Timeline timeline = TRY(load_timeline(std::move(file), std::move(start)));
      if (filter_.submission > timeline.jobs.size())
        return fail("it has only {}", count_text(timeline.jobs.size(), "submission"));
      return json_ ? json_text(capture_json(timeline, filter_)) : capture_text(timeline, filter_);
    }
    Bytes bytes = TRY(read_up_to(file.get(), kMaxXclbinBytes));
    bytes.insert(0, start);
    if (bytes.size() > kMaxXclbinBytes)
      return fail("it is not a capture, and is over the limit of {} MiB for other files", kMaxXclbinBytes / kMiB);
    if (looks_like_xclbin(bytes) || looks_like_pdi(bytes)) return show_designs(bytes);
    const Bytes words = TRY(extract_stream(std::move(bytes)));
    const Txn stream = TRY(parse_txn(words));
    return json_ ? json_text(stream_json(stream)) : stream_text(stream);
  }

  [[nodiscard]] Result<std::string> show_designs(ByteView file) const {
    std::string text;
    Json designs = Json::array();
    for (const ByteView image : looks_like_pdi(file) ? std::vector{file} : TRY(parse_xclbin(file)).pdis) {
      const Pdi design = TRY(parse_pdi(image));
      if (json_) designs.push_back(design_json(design));
      if (!json_) text += (text.empty() ? "" : "\n") + design_text(design);
    }
    return json_ ? json_text(Json{{"kind", "designs"}, {"designs", designs}}) : text;
  }

  std::string path_;
  JobFilter filter_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> inspect_subcommand() { return std::make_unique<Inspect>(); }

}  // namespace xdna
