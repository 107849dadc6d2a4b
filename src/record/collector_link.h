#pragma once

#include <functional>
#include <vector>

#include "base/bytes.h"
#include "base/fd.h"
#include "base/result.h"
#include "record/source.h"

namespace xdna {

/// The recorder's end of its socket to the collector.
class CollectorLink {
 public:
  /// Starts `xdna-trace collect`, through sudo if we lack the privileges, and waits until its probes are attached.
  static Result<CollectorLink> start(const SourceOptions& options);
  /// Starts a collector of the preloaded library's records, and sets our environment so that commands load it.
  static Result<CollectorLink> start_unprivileged(const SourceOptions& options);

  [[nodiscard]] int fd() const { return socket_.get(); }
  [[nodiscard]] const std::vector<std::string>& probes() const { return probes_; }

  /// Reads once and passes on each whole record. False when the collector has gone.
  bool receive(const std::function<void(ByteView)>& on_record);
  void ask(const rec_request& request);
  /// Asks the collector to send what it still has, and go.
  void stop();

 private:
  explicit CollectorLink(Fd socket) : socket_(std::move(socket)) {}

  static Result<CollectorLink> await_ready(Fd socket);

  Fd socket_;
  Bytes buffer_;
  size_t filled_ = 0;
  std::vector<std::string> probes_;
};

}  // namespace xdna
