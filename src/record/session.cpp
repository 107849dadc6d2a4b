#include "record/session.h"

#include "hardware/drivers.h"
#include "record/machine.h"

namespace xdna {

pb::Header make_header(const RecordOptions& options, uint32_t minor, const CollectorLink& link,
                       const std::string& program) {
  const Attached& attached = link.attached();
  pb::Header header = describe_machine(minor, attached.parameters);
  header.mutable_probes()->Add(attached.probes.begin(), attached.probes.end());
  header.set_unprivileged(attached.unprivileged);
  header.set_program(program);
  header.set_stall_ns(options.stall_ns);
  header.set_stream_mode(kStreamModes.at(options.source.streams));
  return header;
}

Result<RecordFiles> RecordFiles::open(const RecordOptions& options) {
  RecordFiles files;
  files.coredump = TRY(ReservedFile::open(options.coredump, ReservedFile::Access::Private));
  files.capture = TRY(ReservedFile::open_capture(options.output));
  return files;
}

Session::Session(const RecordOptions& options, Link link, RecordFiles& files, const pb::Header& header)
    : options_(options),
      coredump_(files.coredump),
      writer_(files.capture.take(), header),
      recorder_(std::move(link), writer_, header, {.keep_buffers = options.source.keep_buffers}),
      watchdog_(recorder_, {.analyser = options.analyser,
                            .query_mode = options.query_mode,
                            .coredump = files.coredump.fd(),
                            .tell = options.tell,
                            .sync = [this] { note(writer_.sync()); }}) {
  if (!options.source.force_kprobes && recorder_.timeline().recording.has_probe(hardware::hooks::kIoctlReturn))
    tell(notice::OnKprobes{});
}

void Session::note(const Result<>& written) {
  if (written || std::exchange(write_failed_, true)) return;
  tell(notice::CaptureCutShort{options_.output, written.error()});
}

std::optional<signalfd_siginfo> Session::serve(int signals) {
  std::vector<pollfd> sources{{signals, POLLIN, 0}};
  recorder_.add_sources(sources);
  watchdog_.add_sources(sources);
  poll(sources.data(), sources.size(), 1000);
  const bool was_collecting = recorder_.collecting();
  recorder_.check();
  if (was_collecting && !recorder_.collecting()) {
    tell(notice::CollectorGone{.driver_unloaded = recorder_.timeline().recording.driver_removed_ns != 0});
    note(writer_.sync());
  }
  watchdog_.check();
  note(writer_.flush_if_due());
  signalfd_siginfo signal{};
  if (sources[0].revents == 0 || read(signals, &signal, sizeof signal) != sizeof signal) return std::nullopt;
  return signal;
}

Result<int> Session::tell_final_verdict(notice::Ending ending) {
  const Timeline& timeline = recorder_.timeline();
  RunningAnalysis running = TRY(RunningAnalysis::start(options_.analyser, timeline, Moment::Final));
  std::optional<Analysis> last;
  std::string shown = watchdog_.shown();
  std::set<std::string> bettered = watchdog_.bettered();
  bool told = false;
  const auto tell_verdict = [&](const Analysis& analysis, bool unchanged) {
    tell(notice::FinalVerdict{
        .analysis = analysis, .ending = ending, .unchanged = unchanged, .has_stacks = !timeline.stacks.empty()});
  };
  while (!running.ended()) {
    const std::vector<Analysis> published = TRY(running.take(bettered, -1));
    for (const Analysis& analysis : published) {
      last = analysis;
      told = std::exchange(shown, analysis.key) != analysis.key;
      if (told) tell_verdict(analysis, false);
    }
  }
  if (!last) return 1;
  if (!told) tell_verdict(*last, true);
  return last->exit_status;
}

int Session::finish(const pb::End& end, notice::Ending ending) {
  watchdog_.finish();
  recorder_.finish(end);
  note(writer_.sync());
  const Result<int> status = tell_final_verdict(ending);
  if (!status) tell(notice::Trouble{status.error()});
  tell(notice::Finished{.capture = options_.output,
                        .cut_short = write_failed_,
                        .unread_buffers = recorder_.unread_buffers() != 0,
                        .missing_coredump = coredump_.unwritten()});
  return status.value_or(1);
}

}  // namespace xdna
