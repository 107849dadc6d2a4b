// What needs real time or a real run, in an ordinary guest. It leaves trace-cmd's file for the host's part.
#include "base/text.h"
#include "bench/figures.h"
#include "bench/tracers.h"

namespace xdna::bench {
namespace {

/// The numbers that a script prints after "value".
Result<Samples> values_of(const std::string& script) {
  const Usage usage = TRY(measure(script));
  Samples samples;
  for (const std::string_view line : split(usage.output, "\n")) {
    if (const auto value = logged_number(line, "value ")) samples.values.push_back(static_cast<double>(*value));
  }
  if (samples.values.empty()) return fail("{}: {}", script, usage.output);
  return samples;
}

}  // namespace

Result<> measure_recording() {
  const Samples wakes = TRY(values_of(R"sh(
    xdna-trace daemon --folder /tmp/captures --socket /tmp/socket & sleep 20
    switches() { for pid in $(pgrep -x 'xdna-trace|xdna-trace-coll'); do cat /proc/$pid/status; done | awk '/^voluntary_ctxt/ { n += $2 } END { print n }'; }
    for i in 1 2 3; do before=$(switches); sleep 15; echo value $(($(switches) - before)); done; kill $!; wait)sh"))
                            .scaled(1 / 15.0);
  report("Idle daemon", "With its collector", wakes, "wake-ups/s", "1", wakes.median() <= 1);

  const Samples size = TRY(values_of(R"sh(
    size() { xdna-trace record --streams none -o /tmp/size.xtrace -- scenario-client run $1 2>/dev/null; stat -c %s /tmp/size.xtrace; }
    base=$(size 1); for i in 1 2 3; do echo value $(($(size 2001) - base)); done)sh"))
                           .scaled(1 / 2000.0);
  report("Capture size", "A submission and its wait", size, "bytes", "64", size.median() <= 64);

  const Samples delay = TRY(values_of(R"sh(
    for i in 1 2 3; do xdna-trace record -o /tmp/stall.xtrace -- bench-client stall 1 2>&1 | bench-client time-verdict 1; done)sh"))
                            .scaled(1e-3, 1000);
  report("Stall to printed verdict", "Past the threshold, under emulation", delay, "s", "1", delay.median() <= 1);

  TRY(measure(
      fmt::format("cd /tmp && {} scenario-client run 6000 && cp trace.dat {}/bench-trace.dat", kTraceCmd, BUILD_DIR)));
  return {};
}

Result<> measure_memory() {
  const Samples peaks = TRY(values_of(R"sh(
    xdna-trace record -o /tmp/long.xtrace -- scenario-client run 120000 2>/dev/null &
    while awk '/^VmHWM/ { print "value", $2 }' /proc/$!/status 2>/dev/null; do sleep 2; done; wait)sh"))
                            .scaled(1 / 1024.0);
  // A peak only grows, so the median is the peak of the first half.
  const double half = peaks.median();
  const double whole = peaks.values.back();
  report("Recording 120,000 submissions", fmt::format("`record`, which takes {:.0f} MiB for the first half", half),
         {{whole}}, "MiB", "Flat", whole <= 1.1 * half);
  return {};
}

}  // namespace xdna::bench
