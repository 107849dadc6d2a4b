#include "formats/files.h"

#include "base/text.h"
#include "formats/elf.h"
#include "formats/pdi.h"
#include "formats/txn.h"
#include "formats/xclbin.h"

namespace xdna {
namespace {

Result<Bytes> words_in_text(ByteView text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Bytes words;
  for (const std::string_view token : split(text, " \t\r\n,")) {
    const bool prefixed = token.starts_with("0x") || token.starts_with("0X");
    const auto word = parse_number(token.substr(prefixed ? 2 : 0), 16);
    if (!word || *word > UINT32_MAX) {
      return fail(
          "not an instruction stream: expected TXN, its ELF, or hexadecimal words in UTF-8, but word {} is '{}'",
          words.size() / 4 + 1, printable(token.substr(0, 16)));
    }
    words += pack_words({low_word(*word)});
  }
  return words;
}

/// Explains the files that people pass by mistake.
Result<> reject_placeholder(ByteView file) {
  if (file.empty()) return fail("the file is empty");
  if (file.starts_with("version https://git-lfs")) return fail("this is a Git LFS pointer; run `git lfs pull`");
  return {};
}

}  // namespace

Result<Bytes> extract_stream(Bytes file) {
  TRY(reject_placeholder(file));
  if (looks_like_txn(file)) return file;
  if (looks_like_elf(file)) return stream_in_elf(file);
  if (looks_like_xclbin(file) || looks_like_pdi(file)) {
    return fail("this is a design, not an instruction stream; pass it with --xclbin");
  }
  return words_in_text(file);
}

Result<ByteView> extract_pdi(ByteView file) {
  TRY(reject_placeholder(file));
  if (looks_like_pdi(file)) return file;
  const Xclbin xclbin = TRY(parse_xclbin(file));
  if (xclbin.pdis.size() > 1) {
    return fail(
        "the xclbin holds {} designs; take out the one that the stream is for with "
        "`xclbinutil --dump-section AIE_PARTITION:JSON:partition.json`, and pass its .pdi file",
        xclbin.pdis.size());
  }
  return xclbin.pdis.front();
}

}  // namespace xdna
