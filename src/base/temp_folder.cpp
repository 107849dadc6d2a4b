#include "base/temp_folder.h"

#include <cstdlib>
#include <filesystem>

namespace xdna {

Result<TempFolder> TempFolder::make() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "xdna-trace-XXXXXX";
  if (error) return fail("there is no folder for temporary files; check TMPDIR");
  if (mkdtemp(path.data()) == nullptr) return fail_errno("cannot make a temporary folder");
  return TempFolder(std::move(path));
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
}

}  // namespace xdna
