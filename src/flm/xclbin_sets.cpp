#include "flm/xclbin_sets.h"

#include <cstdlib>

#include "array/model.h"
#include "base/file.h"
#include "base/text.h"
#include "formats/files.h"
#include "formats/xclbin.h"

namespace xdna::flm {
namespace {

namespace fs = std::filesystem;

bool is_folder(const fs::path& path) {
  std::error_code absent;
  return fs::is_directory(path, absent);
}

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Result<Signature> read_design(const fs::path& path) {
  const Bytes file = TRY(read_file(path, kMaxXclbinBytes));
  const Pdi design = TRY(within(printable(path.string()), extract_pdi(file).and_then(parse_pdi)));
  return read_signature(design, ArrayModel(design, kMostBuffering).state());
}

}  // namespace

std::string folder_name(const fs::path& folder) {
  std::error_code no_current_folder;
  const fs::path normal = fs::absolute(folder, no_current_folder).lexically_normal();
  return (normal.has_filename() ? normal : normal.parent_path()).filename();
}

Result<fs::path> find_xclbin_folder(const std::string& given) {
  if (!given.empty()) {
    if (!is_folder(given))
      return fail("{} is not a folder; --xclbins takes FastFlowLM's xclbins folder, or one set in it",
                  printable(given));
    return is_folder(fs::path(given) / "xclbins") ? fs::path(given) / "xclbins" : fs::path(given);
  }
  std::vector<fs::path> places;
  if (const fs::path prefix = setting("FLM_XCLBIN_PATH"); !prefix.empty()) {
    places.push_back(folder_name(prefix) == "xclbins" ? prefix : prefix / "xclbins");
  }
  const std::string search_path = setting("PATH");
  for (const std::string_view folder : split(search_path, ":")) {
    std::error_code absent;
    const fs::path program = fs::canonical(fs::path(folder) / "flm", absent);
    if (absent) continue;
    places.push_back(program.parent_path() / "xclbins");
    places.push_back(program.parent_path().parent_path() / "share/flm/xclbins");
    break;
  }
  places.emplace_back("/opt/fastflowlm/share/flm/xclbins");
  const auto found = std::ranges::find_if(places, is_folder);
  if (found != places.end()) return *found;
  return fail("FastFlowLM's xclbins are not in FLM_XCLBIN_PATH, beside flm, or in {}; name their folder with --xclbins",
              places.back().string());
}

bool is_set(const fs::path& folder) {
  std::error_code absent;
  return fs::exists(folder / "layer.xclbin", absent);
}

XclbinSet read_set(const fs::path& folder) {
  XclbinSet set{printable(folder_name(folder)), {}, {}};
  const auto layer = read_design(folder / "layer.xclbin");
  const auto attention = read_design(folder / "attn.xclbin");
  set.signature = {layer.value_or(Signature{}).layer, attention.value_or(Signature{}).attention};
  for (const auto& design : {layer, attention}) {
    if (!design) set.problems.push_back(design.error().message);
  }
  return set;
}

std::vector<XclbinSet> read_sets(const fs::path& folder) {
  if (is_set(folder)) return {read_set(folder)};
  std::vector<XclbinSet> sets;
  for (const fs::path& entry : entries_of(folder)) {
    if (is_set(entry)) sets.push_back(read_set(entry));
  }
  return sets;
}

}  // namespace xdna::flm
