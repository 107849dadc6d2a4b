#pragma once

#include "lab/lab.h"

// The ways in which the matrix watches a program that an ordinary user runs.
namespace xdna::test {

class Observer {
 public:
  virtual ~Observer() = default;

  /// Where the program's output comes.
  virtual Process& client() = 0;
  /// Until some trouble has been reported.
  virtual void await_trouble() = 0;
  /// Each of these ends the watch and gives its last report: once the program has ended by itself; as Ctrl-C would;
  /// or at once, leaving the program as it is.
  virtual nlohmann::json finish() = 0;
  virtual nlohmann::json interrupt() = 0;
  virtual nlohmann::json abandon() = 0;
  /// The reports that were printed on the way.
  virtual std::vector<nlohmann::json> printed() = 0;
  [[nodiscard]] virtual std::string capture() const = 0;
};

struct Watched {
  /// The arguments of scenario-client.
  std::string arguments;
  std::string faults;
  bool probe = false;
};

/// The mode is ebpf, no-btf, kprobes or preload, for `record`; pid, for `record --pid`; daemon, for its journal and
/// root's snapshots; or snapshot, for the user's.
std::unique_ptr<Observer> observe(std::string_view mode, const Watched& watched);

}  // namespace xdna::test
