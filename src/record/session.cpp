#include "record/session.h"

#include <termios.h>

#include "base/file.h"
#include "base/text.h"
#include "record/machine.h"

namespace xdna {
namespace {

void show(std::string_view text) {
  termios mode{};
  const bool raw = tcgetattr(STDERR_FILENO, &mode) == 0 && (mode.c_oflag & OPOST) == 0;
  std::string out;
  for (const char c : text) out += c == '\n' && raw ? "\r\n" : std::string(1, c);
  std::ignore = write_all(STDERR_FILENO, out);
}

}  // namespace

void notice(std::string_view text) { show(fmt::format("xdna-trace: {}\n", text)); }

pb::Header make_header(const RecordOptions& options, uint32_t minor, const CollectorLink& link,
                       const std::string& program) {
  pb::Header header = describe_machine(minor);
  header.mutable_probes()->Add(link.probes().begin(), link.probes().end());
  header.set_unprivileged(link.probes().front() == "preload");
  header.set_program(program);
  header.set_stall_ns(options.stall_ns);
  header.set_stream_mode(kStreamModes.at(options.source.streams));
  return header;
}

Session::Session(const RecordOptions& options, CollectorLink link, Fd file, const pb::Header& header)
    : options_(options),
      writer_(std::move(file), header),
      recorder_(std::move(link), writer_, header, options.source.keep_buffers),
      watchdog_(recorder_, {options.analyser, options.query_mode, options.coredump,
                            [this](const Analysis& analysis) {
                              say(analysis.state == Analysis::State::Failed ? "something has failed. So far:"
                                                                            : "something has stalled. So far:");
                              show(analysis.text);
                            },
                            [this](std::string_view text) { say(text); }, [this] { note(writer_.sync()); }}) {}

void Session::say(std::string_view text) const {
  if (!options_.machine_readable) notice(text);
}

void Session::note(const Result<>& written) {
  if (written || std::exchange(write_failed_, true)) return;
  notice(fmt::format("{}: {}. The capture ends here; the program and its diagnosis go on", printable(options_.output),
                     written.error().message));
}

std::optional<signalfd_siginfo> Session::serve(int signals) {
  std::vector<pollfd> sources{{collecting_ ? recorder_.link().fd() : -1, POLLIN, 0}, {signals, POLLIN, 0}};
  watchdog_.add_sources(sources);
  poll(sources.data(), sources.size(), 1000);
  if (sources[0].revents != 0 && !recorder_.receive()) {
    collecting_ = false;
    notice(recorder_.timeline().recording.driver_removed_ns != 0
               ? "the driver was unloaded, so the capture ends here"
               : "the collector has stopped, so the capture ends here; the program goes on");
    note(writer_.sync());
  }
  watchdog_.check();
  note(writer_.flush_if_due());
  signalfd_siginfo signal{};
  return sources[1].revents != 0 && read(signals, &signal, sizeof signal) == sizeof signal ? std::optional(signal)
                                                                                           : std::nullopt;
}

int Session::finish(std::optional<int> exit_status, std::string_view lead) {
  watchdog_.finish();
  if (collecting_) recorder_.finish(exit_status);
  note(writer_.sync());
  const auto analysis =
      start_analysis(options_.analyser, recorder_.timeline(), Moment::Final).and_then(finish_analysis);
  if (!analysis) {
    notice(analysis.error().message);
  } else if (analysis->key == watchdog_.shown() && !options_.machine_readable) {
    say(recorder_.timeline().stacks.empty()
            ? "the verdict above stands"
            : "the verdict above stands; `xdna-trace diagnose` adds the threads' stacks");
  } else {
    say(lead);
    show(analysis->text);
  }
  if (recorder_.unread_buffers() != 0)
    notice("some buffers could not be read, because the process had ended or the driver's mappings forbid it");
  if (!options_.coredump.empty() && access(options_.coredump.c_str(), F_OK) != 0)
    notice(
        "there is no coredump: it needs a stalled job, and AMD's DKMS driver 0.11 or later with firmware that offers "
        "it");
  say(fmt::format("the capture is in {}", printable(options_.output)));
  return analysis ? analysis->exit_status : 1;
}

}  // namespace xdna
