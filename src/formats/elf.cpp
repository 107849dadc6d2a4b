#include "formats/elf.h"

#include <gelf.h>

#include <memory>

#include "formats/txn.h"

namespace xdna {
namespace {

Result<Bytes> section_bytes(Elf_Scn* section, const GElf_Shdr& header) {
  if ((header.sh_flags & SHF_COMPRESSED) != 0) {
    GElf_Chdr compressed{};
    if (gelf_getchdr(section, &compressed) == nullptr || compressed.ch_size > kMaxStreamBytes ||
        elf_compress(section, 0, 0) < 0) {
      return fail("the ELF's compressed stream is damaged or over {} MiB", kMaxStreamBytes / kMiB);
    }
  }
  const Elf_Data* data = elf_getdata(section, nullptr);
  if (data == nullptr || data->d_buf == nullptr) return fail("the ELF is cut short");
  return Bytes(static_cast<const char*>(data->d_buf), data->d_size);
}

}  // namespace

bool looks_like_elf(ByteView bytes) { return bytes.starts_with(ELFMAG); }

Result<Bytes> stream_in_elf(ByteView bytes) {
  elf_version(EV_CURRENT);
  Bytes image(bytes);  // libelf wants writable memory
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_memory(image.data(), image.size()), elf_end);
  size_t names = 0;
  if (!elf || elf_getshdrstrndx(elf.get(), &names) != 0) return fail("the ELF is damaged: {}", elf_errmsg(-1));

  Result<Bytes> stream = fail("the ELF has no .ctrltext section: it is cut short, or holds no NPU instruction stream");
  bool found = false;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    const char* name =
        gelf_getshdr(section, &header) != nullptr ? elf_strptr(elf.get(), names, header.sh_name) : nullptr;
    if (name == nullptr || !std::string_view(name).starts_with(".ctrltext")) continue;
    if (found) return fail("the ELF holds several streams; take one out with objcopy --dump-section");
    found = true;
    stream = section_bytes(section, header);
  }
  return stream;
}

}  // namespace xdna
