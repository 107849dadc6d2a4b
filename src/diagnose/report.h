#pragma once

#include <optional>
#include <string>
#include <vector>

#include "flm/fit.h"
#include "formats/op.h"

// The one structure behind every report, whether it is shown as text or as JSON.
namespace xdna {

enum class Verdict : uint8_t {
  NoHang,
  Undetermined,
  FirmwareHang,
  DmaMismatch,
  UnsignalledFence,
  CommandFailed,
  SlowCommand,
  IommuFault,
  PowerTransition,
  SetupError
};
enum class Confidence : uint8_t { Likely, Proven };

/// A cause is what the verdict rests on; a defect is wrong for certain; a hazard may be; a note is neither.
enum class Severity : uint8_t { Cause, Defect, Hazard, Note };

/// A run in a capture.
struct Place {
  uint32_t submission = 0;  // from 1, across the capture
  uint32_t pid = 0, context = 0;
  std::optional<uint64_t> seq{};
  std::optional<uint32_t> sub_command{};  // from 0, in a chain
  std::string run{};                      // what kind of run it is, where we can tell
  uint32_t runlist_offset = 0;            // the runs of its runlist in earlier chains
};

struct Finding {
  std::string kind;
  Severity severity = Severity::Note;
  std::string text;
  std::optional<Place> place{};
  /// The op that waits, or else the one that queues the faulty transfer.
  std::optional<size_t> op{};
  std::optional<ChannelId> channel{};
  std::optional<uint32_t> descriptor{}, argument{};
  std::optional<uint64_t> bytes_sent{}, bytes_expected{};
  /// Who waits for whom, from the awaited channel on.
  std::vector<std::string> chain{};
  std::vector<ChannelId> chain_channels{};
  std::optional<ChannelId> root{};  // where that chain ends
  std::vector<std::string> dimensions{};
  /// In a log, from 1.
  std::optional<size_t> line{};
};

struct Report {
  Verdict verdict = Verdict::NoHang;
  Confidence confidence = Confidence::Likely;
  bool hang_observed = false;
  std::string summary{};
  std::vector<Finding> findings{};
  std::vector<std::string> evidence{}, ruled_out{}, missing{};
  std::string next_step{};
  std::vector<std::string> dimensions{};
  std::vector<Verdict> candidates{};
  /// The fault is the driver's or the firmware's, not the application's.
  bool driver_at_fault = false;
  /// The job that the verdict is about, and when the trouble began.
  std::optional<uint32_t> submission{};
  uint64_t onset_ns = 0;
  /// What hung, which may come later: a submission, or the call (an index into the timeline) that waits for nothing.
  std::optional<uint32_t> hung_submission{};
  std::optional<size_t> orphan_call{};
  size_t orphan_point = 0;
  /// The process that the verdict is about.
  struct Process {
    uint32_t pid = 0, inner_pid = 0;
    std::string name;
  };
  std::optional<Process> process{};
  struct Stack {
    uint32_t tid = 0;
    /// "submitter", "waiter", both, or "driver".
    std::string role;
    bool running = false;
    std::vector<std::string> kernel, user;
  };
  std::vector<Stack> stacks{};
  /// Only for a capture.
  struct Source {
    bool virtual_npu = false, derived = false, complete = false, unprivileged = false, many_programs = false;
    std::string kernel;
    uint64_t submissions = 0, commands = 0, streams_checked = 0, lost_events = 0;
  };
  std::optional<Source> source{};

  /// Only for `check --model`.
  struct Model {
    std::string set;
    std::vector<flm::Fit> dimensions;
    std::vector<std::string> fitting_sets;
  };
  std::optional<Model> model{};

  /// Only with a baseline: the first run that differs from it.
  struct Baseline {
    struct Channel {
      ChannelId channel;
      uint64_t bytes, baseline_bytes;
      uint32_t tokens, baseline_tokens, waits, baseline_waits;
    };
    struct Parameter {
      uint32_t address;
      std::optional<uint32_t> value, baseline_value;
    };
    /// Distinct streams that had a run of the same design and phase in the baseline, and that had none.
    uint32_t compared = 0, unmatched = 0;
    std::optional<Place> run, baseline_run;
    std::vector<Channel> channels;
    std::vector<Parameter> parameters;
  };
  std::optional<Baseline> baseline{};

  /// Only for a replay, of which the rest is the report.
  struct Replay {
    struct Minimized {
      uint64_t runs, ops;
      bool hangs;
    };
    std::string summary;
    bool offline = false, same_job = false, reproduced = false;
    Verdict original_verdict{};
    /// In the capture's numbering; 0 is a wait.
    std::optional<uint32_t> hung_submission;
    uint64_t runs = 0, ops = 0, left_out = 0;
    std::optional<Minimized> minimized;
  };
  std::optional<Replay> replay{};
};

std::string name_of(Verdict verdict);
std::string name_of(Confidence confidence);
std::string name_of(Severity severity);

/// "submission 5 (prefill attention)".
std::string name_of(const Place& place);

/// 0 for no hang, 4 for undetermined, and 3 for the rest.
int exit_code(Verdict verdict);

}  // namespace xdna
