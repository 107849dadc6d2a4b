#include "support/harness.h"

#include <poll.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"

namespace xdna::test {

std::string TempDir::write(const std::string& name, ByteView data) const {
  std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
  must(write_file(path(name), data));
  return path(name);
}

Bytes contents(const std::string& path) { return must(read_file(path, 256 * kMiB)); }

Process::Process(const std::string& command) {
  Pipe pipe = must(make_pipe());
  pid_ = must(spawn({"/bin/bash", "-c", fmt::format("PATH='{}':$PATH; {}", BUILD_DIR, command)}, [&] {
    setpgid(0, 0);
    detach_input();
    dup2(pipe.write.get(), STDOUT_FILENO);
    dup2(pipe.write.get(), STDERR_FILENO);
  }));
  pipe_ = std::move(pipe.read);
}

Process::~Process() {
  kill(-pid_, SIGKILL);
  if (!reaped_) wait_for(pid_);
}

bool Process::read_more(uint64_t deadline_ns) {
  pollfd source{pipe_.get(), POLLIN, 0};
  if (poll(&source, 1, static_cast<int>(elapsed(now_ns(), deadline_ns) / kMillisecond)) <= 0)
    FAIL("timed out, after:\n" << output_);
  std::array<char, 65536> buffer{};
  const ssize_t size = read(pipe_.get(), buffer.data(), buffer.size());
  if (size > 0) output_.append(buffer.data(), static_cast<size_t>(size));
  return size > 0;
}

std::string Process::await(const std::string& text, int seconds) {
  const uint64_t deadline_ns = now_ns() + static_cast<uint64_t>(seconds) * kSecond;
  while (true) {
    const size_t at = output_.find(text, searched_);
    if (const size_t end = output_.find('\n', at); end != std::string::npos) {
      const size_t start = output_.rfind('\n', at) + 1;
      searched_ = end;
      return output_.substr(start, end - start);
    }
    if (!read_more(deadline_ns)) FAIL("ended without '" << text << "', after:\n" << output_);
  }
}

void Process::signal(int number) const { kill(pid_, number); }

int Process::finish(int seconds) {
  const uint64_t deadline_ns = now_ns() + static_cast<uint64_t>(seconds) * kSecond;
  while (read_more(deadline_ns)) {
  }
  reaped_ = true;
  return wait_for(pid_);
}

Finished shell(const std::string& command) {
  Process process(command);
  const int status = process.finish();
  return {status, process.output()};
}

std::string shared_path(const std::string& name) {
  std::string path = std::filesystem::weakly_canonical(SOURCE_DIR "/../shared/" + name);
  if (!std::filesystem::exists(path)) SKIP("needs ../shared/" << name);
  return path;
}

namespace {

/// As in scripts/lib/common.sh.
std::string corpus_folder() {
  if (std::string named = setting("XDNA_TRACE_CORPUS"); !named.empty()) return named;
  if (const std::string cache = setting("XDNA_LAB_CACHE"); !cache.empty()) return cache + "/corpus";
  if (const std::string caches = setting("XDG_CACHE_HOME"); !caches.empty()) return caches + "/xdna-trace/corpus";
  return setting("HOME") + "/.cache/xdna-trace/corpus";
}

}  // namespace

std::string corpus_path(const std::string& name) {
  std::string path = corpus_folder() + "/" + name;
  if (!std::filesystem::exists(path)) SKIP("needs " << path << ": see scripts/corpus, in docs/testing.md");
  return path;
}

void need_program(const std::string& name) {
  if (shell("command -v " + name).status == 0) return;
  if (!setting("CI").empty()) FAIL(name << " is not installed");
  SKIP("needs " << name << ", which scripts/test brings");
}

}  // namespace xdna::test
