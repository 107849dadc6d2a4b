#include "flm/demand_cache.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/process.h"
#include "base/text.h"

namespace xdna::flm {
namespace {

/// The designs of a thousand releases of FastFlowLM.
constexpr size_t kMaxCacheBytes = 32 * kMiB;
/// Raise it when `read_demand` would give another answer for some design.
constexpr int kRevision = 3;

Fd open_cache() {
  namespace fs = std::filesystem;
  fs::path folder = setting("XDG_CACHE_HOME");
  if (folder.empty()) folder = fs::path(setting("HOME")) / ".cache";
  // Under `sudo -E` the folder is the user's, who could not replace a file of root's.
  struct stat info{};
  const bool exists = stat(folder.c_str(), &info) == 0 || stat(folder.parent_path().c_str(), &info) == 0;
  if (!folder.is_absolute() || !exists || info.st_uid != geteuid()) return {};
  folder /= "xdna-trace";
  std::error_code unwritable;
  fs::create_directories(folder, unwritable);
  const fs::path file = folder / fmt::format("demands-{}-{}.txt", XDNA_VERSION, kRevision);
  return Fd(open(file.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0600));
}

}  // namespace

DemandCache::DemandCache() : file_(open_cache()) {}

void DemandCache::read_lines() {
  const Bytes text = read_up_to(file_.get(), kMaxCacheBytes).value_or("");
  for (const std::string_view line : split(text, "\n")) {
    const size_t space = line.find(' ');
    if (auto demand = parse_demand(slice(line, space + 1))) known_.emplace(line.substr(0, space), std::move(*demand));
  }
}

const Demand& DemandCache::demand_of(const Pdi& design) {
  if (!std::exchange(is_read_, true)) read_lines();
  const auto [entry, is_new] = known_.try_emplace(fmt::format("{:016x}", fmt::join(hash_of(design.image), "")));
  if (is_new) {
    entry->second = read_demand(design);
    // The newline comes first too, in case an earlier line was cut short.
    std::ignore = write_all(file_.get(), fmt::format("\n{} {}\n", entry->first, demand_text(entry->second)));
  }
  return entry->second;
}

}  // namespace xdna::flm
