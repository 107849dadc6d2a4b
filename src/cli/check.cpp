#include "analysis/check.h"

#include "analysis/check_model.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/output.h"
#include "formats/files.h"
#include "formats/xclbin.h"

namespace xdna {
namespace {

class CheckCommand : public Subcommand {
 public:
  [[nodiscard]] Help help() const override {
    return {"check",
            "Say whether an instruction stream will hang, or a FastFlowLM model fits its xclbins; needs no NPU",
            "xdna-trace check --xclbin attn.xclbin --buffers 2097152,2097152,33554432 attn.txn"};
  }

  void declare(Arguments& arguments) override {
    arguments.text("stream", stream_, "FILE", "A stream: TXN, its ELF, or hexadecimal words; - for standard input");
    arguments.text("--xclbin", xclbin_, "FILE", "The design that it runs on: an xclbin or a PDI");
    arguments.text("--buffers", buffers_, "N,N,...", "The size in bytes of each buffer argument, in order");
    arguments.text("--model", model_, "DIR", "In place of a stream: a FastFlowLM model's folder, with its config.json");
    arguments.text("--xclbins", xclbins_, "DIR",
                   "With --model: the folder of xclbin sets, or one set (default: where FastFlowLM looks)");
    arguments.flag("--json", json_, "Print the report as JSON");
  }

  Result<int> run() override {
    if (model_.empty() == stream_.empty()) return usage_error("check takes either a stream or --model DIR");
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
    std::error_code absent;
    const std::filesystem::path given(model_);
    const bool is_file = model_ == "-" || std::filesystem::is_regular_file(given, absent);
    const std::string path = is_file ? given : given / "config.json";
    const flm::ModelConfig config = TRY(flm::load_model_config(path));
    const std::filesystem::path folder = TRY(flm::find_xclbin_folder(xclbins_));
    const std::vector<flm::XclbinSet> sets = flm::read_sets(folder);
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
    if (stream_ == "-" && xclbin_ == "-") return usage_error("only one file can come from standard input");

    Bytes file = TRY(read_file(stream_, 4 * kMaxStreamBytes));
    const Bytes bytes = TRY(within(printable(stream_), extract_stream(std::move(file))));
    const Txn stream = TRY(within(printable(stream_), parse_txn(bytes)));
    const Bytes xclbin = xclbin_.empty() ? Bytes() : TRY(read_file(xclbin_, kMaxXclbinBytes));
    std::optional<Pdi> design;
    if (!xclbin_.empty()) design = TRY(within(printable(xclbin_), extract_pdi(xclbin).and_then(parse_pdi)));

    return show(check_stream(stream, design, buffers));
  }

  std::string stream_, xclbin_, buffers_, model_, xclbins_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> check_subcommand() { return std::make_unique<CheckCommand>(); }

}  // namespace xdna
