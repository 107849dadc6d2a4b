#pragma once

#include <functional>
#include <vector>

#include "base/bytes.h"
#include "base/fd.h"
#include "base/result.h"
#include "records.h"

namespace xdna {

/// The recorder's end of its socket to the collector.
class CollectorLink {
 public:
  /// Starts `xdna-trace collect`, through sudo if we lack the privileges, and waits until its probes are attached.
  static Result<CollectorLink> start(const std::vector<std::string>& collector_flags);

  [[nodiscard]] int fd() const { return socket_.get(); }
  [[nodiscard]] const std::vector<std::string>& probes() const { return probes_; }

  /// Reads once and passes on each whole record. False when the collector has gone.
  bool receive(const std::function<void(ByteView)>& on_record);
  void want(const rec_wanted& request);
  /// Asks the collector to send what it still has, and go.
  void stop();

 private:
  explicit CollectorLink(Fd socket) : socket_(std::move(socket)) {}

  Fd socket_;
  Bytes buffer_;
  size_t filled_ = 0;
  std::vector<std::string> probes_;
};

}  // namespace xdna
