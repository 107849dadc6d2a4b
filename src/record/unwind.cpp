#include "record/unwind.h"

#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <memory>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

namespace xdna {
namespace {

constexpr uint64_t kMaxStackBytes = 512 * kKiB;
constexpr size_t kMaxFrames = 64, kMaxModules = 512, kMaxSymbolBytes = 160;

/// The very file that is mapped, where we may ask for that; else its path, as the process sees the file system.
Fd open_mapped(uint32_t tid, std::string_view range, std::string_view path) {
  Fd found(open(fmt::format("/proc/{}/map_files/{}", tid, range).c_str(), O_PATH | O_CLOEXEC));
  if (!found && geteuid() != 0) found = Fd(open(fmt::format("/proc/{}/root{}", tid, path).c_str(), O_PATH | O_CLOEXEC));
  // Opening a device or a pipe for real could block, or have effects.
  struct stat info{};
  if (fstat(found.get(), &info) != 0 || !S_ISREG(info.st_mode)) return {};
  return Fd(open(fmt::format("/proc/self/fd/{}", found.get()).c_str(), O_RDONLY | O_CLOEXEC));
}

std::string readable_name(const char* symbol) {
  const std::unique_ptr<char, decltype(&free)> plain(abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), free);
  const std::string_view name = plain && std::string_view(symbol).starts_with("_Z") ? plain.get() : symbol;
  // The parameters say little, and can be pages long.
  const size_t anonymous = name.rfind("(anonymous namespace)");
  const size_t end = name.find_first_of("(@", anonymous != std::string_view::npos ? anonymous + 1 : 0);
  return std::string(name.substr(0, std::min(end, kMaxSymbolBytes)));
}

std::string describe_frame(Dwfl* session, uint64_t pc, bool is_return_address) {
  const uint64_t inside = pc - (is_return_address ? 1 : 0);
  Dwfl_Module* module = dwfl_addrmodule(session, inside);
  if (module == nullptr) return fmt::format("{:#x}", pc);
  Dwarf_Addr start = 0;
  const char* file = dwfl_module_info(module, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
  GElf_Off offset = 0;
  GElf_Sym entry{};
  const char* symbol = dwfl_module_addrinfo(module, inside, &offset, &entry, nullptr, nullptr, nullptr);
  if (symbol == nullptr || offset >= entry.st_size) return fmt::format("{}+{:#x}", file, pc - start);
  return fmt::format("{}+{:#x} ({})", readable_name(symbol), offset + pc - inside, file);
}

}  // namespace

/// libdw's view of a thread: these read the copy, and never the process.
struct Unwinder {
  static pid_t next_thread(Dwfl* /*session*/, void* image, void** current) {
    return std::exchange(*current, image) == nullptr ? static_cast<pid_t>(static_cast<ThreadImage*>(image)->tid_) : 0;
  }

  static bool read_word(Dwfl* /*session*/, Dwarf_Addr address, Dwarf_Word* word, void* context) {
    const auto& image = *static_cast<ThreadImage*>(context);
    *word = u64(image.stack_, address - image.sp_);
    return holds(image.stack_, address - image.sp_, sizeof *word);
  }

  static bool set_registers(Dwfl_Thread* thread, void* context) {
    constexpr int kBp = 6, kSp = 7, kPc = 16;  // DWARF's numbers on x86-64
    const auto& image = *static_cast<ThreadImage*>(context);
    return (image.bp_ == 0 || dwfl_thread_state_registers(thread, kBp, 1, &image.bp_)) &&
           dwfl_thread_state_registers(thread, kSp, 1, &image.sp_) &&
           dwfl_thread_state_registers(thread, kPc, 1, &image.pc_);
  }

  static int add_frame(Dwfl_Frame* frame, void* context) {
    auto& frames = *static_cast<std::vector<std::string>*>(context);
    Dwarf_Addr pc = 0;
    bool interrupted = false;
    if (!dwfl_frame_pc(frame, &pc, &interrupted)) return DWARF_CB_ABORT;
    frames.push_back(describe_frame(dwfl_thread_dwfl(dwfl_frame_thread(frame)), pc, !interrupted));
    return frames.size() < kMaxFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
  }
};

ThreadImage::ThreadImage(uint32_t tid, uint64_t pc, uint64_t sp, uint64_t bp) : tid_(tid), pc_(pc), sp_(sp), bp_(bp) {
  const Bytes maps = read_file(fmt::format("/proc/{}/maps", tid), 64 * kMiB).value_or("");
  uint64_t file_start = 0;
  for (const std::string_view line : split(maps, "\n")) {
    // "start-end permissions offset device inode path"
    const auto fields = split(line, " -");
    const auto columns = split(line, " ");
    if (columns.size() < 5) continue;
    const uint64_t start = parse_number(fields[0], 16).value_or(0);
    const uint64_t end = parse_number(fields[1], 16).value_or(0);
    if (start <= sp && sp < end) stack_ = read_process(tid, sp, std::min(end - sp, kMaxStackBytes));
    const std::string_view path = slice(line, line.find('/'));
    if (!path.empty() && parse_number(columns[2], 16) == 0) file_start = start;
    if (path.empty() || columns[1].find('x') == std::string_view::npos || modules_.size() >= kMaxModules) continue;
    if (Fd file = open_mapped(tid, fmt::format("{:x}-{:x}", start, end), path))
      modules_.push_back({std::string(path.substr(path.rfind('/') + 1)), file_start, std::move(file)});
  }
}

std::vector<std::string> ThreadImage::unwind() {
  // Separate debug files are looked for on this machine alone, never on a debuginfod server.
  static const Dwfl_Callbacks kFiles{nullptr, dwfl_build_id_find_debuginfo, nullptr, nullptr};
  static const Dwfl_Thread_Callbacks kThread{Unwinder::next_thread,   nullptr, Unwinder::read_word,
                                             Unwinder::set_registers, nullptr, nullptr};
  const std::unique_ptr<Dwfl, decltype(&dwfl_end)> session(dwfl_begin(&kFiles), dwfl_end);
  for (const Module& module : modules_)
    dwfl_report_elf(session.get(), module.name.c_str(), module.name.c_str(), dup(module.file.get()), module.start,
                    false);
  dwfl_report_end(session.get(), nullptr, nullptr);
  std::vector<std::string> frames;
  if (dwfl_attach_state(session.get(), nullptr, static_cast<pid_t>(tid_), &kThread, this))
    dwfl_getthread_frames(session.get(), static_cast<pid_t>(tid_), Unwinder::add_frame, &frames);
  return frames;
}

}  // namespace xdna
