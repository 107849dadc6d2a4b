#include "diagnose/check.h"

#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "formats/files.h"
#include "formats/xclbin.h"
#include "report/json_report.h"
#include "report/text_report.h"

namespace xdna {
namespace {

class Check : public Subcommand {
 public:
  [[nodiscard]] Help help() const override {
    return {"check", "Say whether an instruction stream will hang; needs no NPU",
            "xdna-trace check --xclbin attn.xclbin --buffers 2097152,2097152,33554432 attn.txn"};
  }

  void declare(Arguments& arguments) override {
    arguments.required("stream", stream_, "FILE", "A stream: TXN, its ELF, or hexadecimal words; - for standard input");
    arguments.text("--xclbin", xclbin_, "FILE", "The design that it runs on: an xclbin or a PDI");
    arguments.text("--buffers", buffers_, "N,N,...", "The size in bytes of each buffer argument, in order");
    arguments.flag("--json", json_, "Print the report as JSON");
  }

  Result<int> run() override {
    Buffers buffers{{}, !buffers_.empty()};
    for (const std::string_view size : split(buffers_, ", ")) {
      buffers.sizes.push_back(parse_number(size));
      if (!buffers.sizes.back() || (size.size() > 1 && size[0] == '0') || buffers_.find(",,") != std::string::npos) {
        return usage_error(
            fmt::format("--buffers takes sizes in bytes, such as 4096,1048576, not '{}'", printable(buffers_)));
      }
    }
    if (stream_ == "-" && xclbin_ == "-") return usage_error("only one file can come from standard input");

    const Bytes file = TRY(read_file(stream_, 4 * kMaxStreamBytes));
    const Bytes bytes = TRY(within(printable(stream_), extract_stream(file)));
    const Txn stream = TRY(within(printable(stream_), parse_txn(bytes)));
    const Bytes xclbin = xclbin_.empty() ? Bytes() : TRY(read_file(xclbin_, kMaxXclbinBytes));
    std::optional<Pdi> design;
    if (!xclbin_.empty()) design = TRY(within(printable(xclbin_), extract_pdi(xclbin).and_then(parse_pdi)));

    const Report report = check_stream(stream, design, buffers);
    TRY(print(json_ ? json_text(report) : to_text(report)));
    return exit_code(report.verdict);
  }

 private:
  std::string stream_, xclbin_, buffers_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> check_subcommand() { return std::make_unique<Check>(); }

}  // namespace xdna
