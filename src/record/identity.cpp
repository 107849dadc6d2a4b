#include "record/identity.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <cstdlib>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

namespace xdna {
namespace {

std::vector<uint32_t> status_numbers(pid_t pid, std::string_view name, int base = 10) {
  const std::string field = status_field(pid, name);
  std::vector<uint32_t> numbers;
  for (const std::string_view word : split(field, " \t"))
    numbers.push_back(low_word(parse_number(word, base).value_or(0)));
  return numbers;
}

pid_t parent_of(pid_t pid) { return static_cast<pid_t>(parse_number(status_field(pid, "PPid")).value_or(0)); }

/// The sudo that the user started. With a pseudo-terminal there is a second one below it.
pid_t outermost_sudo() {
  pid_t sudo = 0;
  for (pid_t pid = getppid(); pid > 1 && status_field(pid, "Name").starts_with("sudo"); pid = parent_of(pid))
    sudo = pid;
  return sudo;
}

/// sudo's own environment block is still the one that it was started with.
bool restore_environment(pid_t sudo) {
  const auto block = read_file(fmt::format("/proc/{}/environ", sudo), 64 * kMiB);
  if (!block || block->empty()) return false;
  clearenv();
  for (const std::string_view entry : split(*block, {"\0", 1})) {
    const size_t equals = entry.find('=');
    if (equals == std::string_view::npos) continue;
    setenv(std::string(entry.substr(0, equals)).c_str(), std::string(entry.substr(equals + 1)).c_str(), 1);
  }
  return true;
}

/// sudo changes its own limits, so these come from the process that started it.
bool restore_limits(pid_t invoker) {
  bool all = true;
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    const auto kind = static_cast<__rlimit_resource>(resource);
    rlimit limit{};
    all &= prlimit(invoker, kind, nullptr, &limit) == 0 && setrlimit(kind, &limit) == 0;
  }
  for (const uint32_t mask : status_numbers(invoker, "Umask", 8)) umask(mask);
  return all;
}

Result<> set_ids(uid_t uid, gid_t gid) {
  if (setresgid(gid, gid, gid) != 0 || setresuid(uid, uid, uid) != 0) return fail_errno("cannot give up root");
  return {};
}

std::optional<uint64_t> number_in_environment(const char* name) {
  const char* text = getenv(name);
  return text != nullptr ? parse_number(text) : std::nullopt;
}

/// Root's, unless we are root through sudo.
std::pair<uid_t, gid_t> invoking_ids() {
  const uid_t uid = geteuid() == 0 ? low_word(number_in_environment("SUDO_UID").value_or(0)) : 0;
  return {uid, low_word(number_in_environment("SUDO_GID").value_or(uid))};
}

std::vector<std::string> under_sudo(std::vector<std::string> command) {
  command.insert(command.begin(), {"sudo", "-p", "xdna-trace needs root to load its probes. Password for %p: ", "--"});
  return command;
}

}  // namespace

bool privileged() {
  const uint64_t ambient = parse_number(status_field(getpid(), "CapAmb"), 16).value_or(0);
  const auto has = [&](int capability) { return (ambient >> capability & 1) != 0; };
  return geteuid() == 0 || has(CAP_SYS_ADMIN) || (has(CAP_BPF) && has(CAP_PERFMON));
}

Result<> run_with_sudo(std::vector<std::string> command) {
  const Result<pid_t> pid = spawn(under_sudo(std::move(command)), detach_input);
  if (pid && wait_for(*pid) == 0) return {};
  return fail("the eBPF probes need root, and sudo {}. Run this from an account that may use sudo, or as root",
              pid ? "did not grant it" : "is not installed");
}

tl::unexpected<Error> restart_with_sudo() {
  if (const auto granted = run_with_sudo({"true"}); !granted) return tl::unexpected(granted.error());
  const Bytes line = read_file("/proc/self/cmdline", 64 * kMiB).value_or("");
  std::vector<std::string> command;
  for (const std::string_view word : split(line, {"\0", 1})) command.emplace_back(word);
  command.at(0) = own_executable();
  return execute(under_sudo(std::move(command)));
}

Result<Fd> create_as_invoking_user(const std::string& path) {
  const auto [uid, gid] = invoking_ids();
  if (uid != 0) {
    const passwd* user = getpwuid(uid);
    if ((user != nullptr ? initgroups(user->pw_name, gid) : setgroups(0, nullptr)) != 0)
      return fail_errno("cannot take the invoking user's groups");
    setfsgid(gid);
    setfsuid(uid);
  }
  Result<Fd> file = open_output(path, 0600);
  if (struct stat info{}; file && fstat(file->get(), &info) == 0 && S_ISREG(info.st_mode)) fchmod(file->get(), 0600);
  if (uid != 0) {
    setfsuid(0);
    setfsgid(0);
    setgroups(0, nullptr);
  }
  return file;
}

Result<std::vector<std::string>> become_invoking_user() {
  const auto [uid, gid] = invoking_ids();
  std::vector<std::string> missing;
  if (uid == 0) return missing;

  const pid_t sudo = outermost_sudo();
  const pid_t invoker = sudo != 0 ? parent_of(sudo) : 0;
  const bool found = status_numbers(invoker, "Uid") == std::vector<uint32_t>(4, uid);
  const passwd* user = getpwuid(uid);
  if (sudo == 0 || !restore_environment(sudo)) {
    missing.emplace_back("environment");
    if (user != nullptr) setenv("HOME", user->pw_dir, 1);
  }
  if (!found || !restore_limits(invoker)) missing.emplace_back("limits");

  const std::vector<gid_t> groups = status_numbers(invoker, "Groups");
  const bool from_database = !found && user != nullptr;
  if ((from_database ? initgroups(user->pw_name, gid) : setgroups(found ? groups.size() : 0, groups.data())) != 0) {
    return fail_errno("cannot set the invoking user's groups");
  }
  TRY(set_ids(uid, gid));
  return missing;
}

Result<> drop_privileges() {
  constexpr uint32_t kNobody = 65534;
  if (geteuid() == 0) {
    setgroups(0, nullptr);
    // In a user namespace with one id there is nobody else to be; the capabilities still go.
    if (auto changed = set_ids(kNobody, kNobody); !changed && errno != EINVAL) return changed;
  }
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> none{};
  if (syscall(SYS_capset, &header, none.data()) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) {
    return fail_errno("cannot give up privileges");
  }
  return {};
}

}  // namespace xdna
