#include "flm/install.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "flm/xclbin_sets.h"
#include "formats/files.h"
#include "formats/xclbin.h"

namespace xdna::flm {
namespace {

using std::filesystem::path;

Bytes regular_file(const path& file, size_t limit) {
  return read_up_to(open_regular_file(AT_FDCWD, file).get(), limit).value_or("");
}

path target_of(const path& link) {
  std::error_code unreadable;
  return std::filesystem::read_symlink(link, unreadable);
}

class FlmProcess {
 public:
  explicit FlmProcess(path folder)
      : folder_(std::move(folder)),
        environment_(regular_file(folder_ / "environ", kMiB)),
        program_(target_of(folder_ / "exe")),
        current_folder_(target_of(folder_ / "cwd")) {}

  [[nodiscard]] std::string variable(std::string_view name) const {
    for (const std::string_view entry : split(environment_, std::string_view("\0", 1))) {
      if (entry.substr(0, entry.find('=')) == name) return std::string(slice(entry, name.size() + 1));
    }
    return "";
  }

  /// It keeps the weights' file open while it loads the model's designs.
  [[nodiscard]] path open_model() const {
    for (const path& descriptor : entries_of(folder_ / "fd")) {
      if (const path file = target_of(descriptor); file.extension() == ".q4nx") return file.parent_path();
    }
    return {};
  }

  // Both as in its common/utils.cpp.
  [[nodiscard]] path models_folder() const {
    const std::string given = variable("FLM_MODEL_PATH");
    return (given.empty() ? path(variable("HOME")) / ".config/flm" : current_folder_ / given) / "models";
  }
  [[nodiscard]] path xclbin_folder() const {
    return xclbin_folder_of(program_, current_folder_ / variable("FLM_XCLBIN_PATH")).value_or(path());
  }

  [[nodiscard]] std::string version() const {
    struct stat process{};
    const bool is_ours = stat(folder_.c_str(), &process) == 0 && process.st_uid == getuid();
    Result<Pipe> pipe = make_pipe();
    if (!is_ours || !pipe || !program_.filename().string().starts_with("flm")) return "";
    const std::string libraries = variable("LD_LIBRARY_PATH");
    const Result<pid_t> child = spawn({program_, "--version"}, [&] {
      constexpr unsigned kPatienceSeconds = 5;
      alarm(kPatienceSeconds);
      detach_input();
      dup2(pipe->write.get(), STDOUT_FILENO);
      dup2(pipe->write.get(), STDERR_FILENO);
      if (!libraries.empty()) setenv("LD_LIBRARY_PATH", libraries.c_str(), 1);
    });
    pipe->write.reset();
    const Bytes output = read_up_to(pipe->read.get(), 4 * kKiB).value_or("");
    if (child) wait_for(*child);
    constexpr std::string_view kLabel = "FLM v";
    const size_t at = output.find(kLabel);
    if (at == Bytes::npos) return "";
    const Bytes rest = output.substr(at + kLabel.size());
    return rest.substr(0, rest.find_first_not_of("0123456789."));
  }

 private:
  path folder_;
  Bytes environment_;
  path program_, current_folder_;
};

std::map<Hash, std::string> designs_in(const path& set, const std::set<Hash>& wanted) {
  std::map<Hash, std::string> names;
  for (const path& file : entries_of(set)) {
    const Bytes contents = file.extension() == ".xclbin" ? regular_file(file, kMaxXclbinBytes) : Bytes();
    const Result<Pdi> design = extract_pdi(contents).and_then(parse_pdi);
    if (design && wanted.contains(hash_of(design->image))) names.emplace(hash_of(design->image), file.filename());
  }
  return names;
}

/// The one downloaded model whose set has all of the designs, if there is only one.
path model_with(const std::set<Hash>& designs, const path& models, const path& xclbins) {
  std::vector<path> found = entries_of(models);
  std::erase_if(found, [&](const path& model) {
    return designs_in(xclbins / model.filename(), designs).size() != designs.size();
  });
  return found.size() == 1 ? found.front() : path();
}

}  // namespace

Install read_install(const path& process, const std::set<Hash>& designs) {
  const FlmProcess flm(process);
  path model = flm.open_model();
  const path xclbins = flm.xclbin_folder();
  if (model.empty() && !xclbins.empty()) model = model_with(designs, flm.models_folder(), xclbins);

  Install install;
  if (!model.empty()) {
    install.model = model.filename();
    install.config = parse_model_config(regular_file(model / "config.json", kMiB)).value_or(ModelConfig{});
    if (!xclbins.empty()) install.xclbins = designs_in(xclbins / install.model, designs);
  }
  // A file has the same name in every set that has it.
  for (const path& set : entries_of(xclbins)) {
    if (install.xclbins.size() < designs.size()) install.xclbins.merge(designs_in(set, designs));
  }
  install.version = flm.version();
  return install;
}

}  // namespace xdna::flm
