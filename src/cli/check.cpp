#include "analysis/check.h"

#include "analysis/check_model.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/output.h"
#include "formats/files.h"
#include "formats/xclbin.h"
#include "record/identity.h"

namespace xdna {
namespace {

constexpr size_t kMaxStreams = 4096, kMaxTotalBytes = 4 * kMaxStreamBytes;

Result<Bytes> read_stream(const std::string& path) {
  Bytes file = TRY(read_file(path, 4 * kMaxStreamBytes));
  return within(printable(path), extract_stream(std::move(file)));
}

class CheckCommand : public Subcommand {
 public:
  [[nodiscard]] Help help() const override {
    return {"check", "Say whether instruction streams will hang, or a FastFlowLM model fits its xclbins; needs no NPU",
            "xdna-trace check --xclbin attn.xclbin --buffers 2097152,2097152,33554432 attn.txn"};
  }

  void declare(Arguments& arguments) override {
    arguments.texts("stream", streams_, "FILE",
                    "Streams, to run in order on one load: TXN, its ELF, or hexadecimal words; - for standard input");
    arguments.text("--xclbin", xclbin_, "FILE", "The design that it runs on: an xclbin or a PDI");
    arguments.text("--buffers", buffers_, "N,N,...", "The size in bytes of each buffer argument, in order");
    arguments.text("--model", model_, "DIR", "In place of a stream: a FastFlowLM model's folder, with its config.json");
    arguments.text("--xclbins", xclbins_, "DIR",
                   "With --model: the folder of xclbin sets, or one set (default: where FastFlowLM looks)");
    arguments.flag("--no-cores", no_cores_,
                   "Do not execute the cores: quicker, and blind to hangs that only they explain");
    arguments.flag("--json", json_, "Print the report as JSON");
  }

  Result<int> run() override {
    if (model_.empty() == streams_.empty()) return usage_error("check takes either a stream or --model DIR");
    if (model_.empty())
      return xclbins_.empty() ? run_on_stream()
                              : usage_error("--xclbins goes with --model; a stream takes --xclbin FILE");
    return xclbin_.empty() && buffers_.empty()
               ? run_on_model()
               : usage_error("--xclbin and --buffers go with a stream; --model takes --xclbins DIR");
  }

 private:
  [[nodiscard]] Result<int> show(const Diagnosis& diagnosis) const { return print_report(to_report(diagnosis), json_); }

  [[nodiscard]] Result<int> run_on_model() const {
    flm::DemandCache cache;
    TRY(drop_privileges(Keep::Reading));
    std::error_code absent;
    const std::filesystem::path given(model_);
    const bool is_file = model_ == "-" || std::filesystem::is_regular_file(given, absent);
    const std::string path = is_file ? given : given / "config.json";
    const flm::ModelConfig config = TRY(flm::load_model_config(path));
    const std::filesystem::path folder = TRY(flm::find_xclbin_folder(xclbins_));
    const std::vector<flm::XclbinSet> sets = flm::read_sets(folder, cache);
    if (sets.empty())
      return fail("no folder in {} has a layer.xclbin; name FastFlowLM's xclbins folder with --xclbins",
                  printable(folder.string()));
    const std::string name = flm::is_set(folder)
                                 ? sets.front().name
                                 : printable(flm::folder_name(is_file ? given.parent_path() / "." : given));
    return show(check_model(config, name, sets));
  }

  [[nodiscard]] Result<int> run_on_stream() const {
    Buffers buffers{{}, !buffers_.empty()};
    for (const std::string_view size : split(buffers_, ", ")) {
      buffers.sizes.push_back(parse_number(size));
      if (!buffers.sizes.back() || (size.size() > 1 && size[0] == '0') || buffers_.find(",,") != std::string::npos) {
        return usage_error(
            fmt::format("--buffers takes sizes in bytes, such as 4096,1048576, not '{}'", printable(buffers_)));
      }
    }
    if (std::ranges::count(streams_, "-") + (xclbin_ == "-" ? 1 : 0) > 1) {
      return usage_error("only one file can come from standard input");
    }
    if (streams_.size() > kMaxStreams) {
      return usage_error(fmt::format("check takes at most {} streams; give the first of them", kMaxStreams));
    }

    TRY(drop_privileges(Keep::Reading));
    std::map<std::string, Bytes> files;
    std::vector<Txn> streams;
    size_t total_bytes = 0;
    for (const std::string& path : streams_) {
      const auto [file, is_new] = files.try_emplace(path);
      if (is_new) file->second = TRY(read_stream(path));
      total_bytes += file->second.size();
      if (total_bytes > kMaxTotalBytes)
        return fail("the streams come to more than {} MiB; check fewer at once", kMaxTotalBytes / kMiB);
      streams.push_back(TRY(within(printable(path), parse_txn(file->second))));
    }
    const Bytes xclbin = xclbin_.empty() ? Bytes() : TRY(read_file(xclbin_, kMaxXclbinBytes));
    TRY(drop_privileges());
    std::optional<Pdi> design;
    if (!xclbin_.empty()) design = TRY(within(printable(xclbin_), extract_pdi(xclbin).and_then(parse_pdi)));

    return show(check_streams(streams, design, buffers, no_cores_ ? Cores::Opaque : Cores::Executed));
  }

  std::vector<std::string> streams_;
  std::string xclbin_, buffers_, model_, xclbins_;
  bool no_cores_ = false, json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> check_subcommand() { return std::make_unique<CheckCommand>(); }

}  // namespace xdna
