#include "replay/minimize.h"

#include <numeric>

#include "array/registers.h"
#include "formats/txn.h"

namespace xdna {
namespace {

/// For each run of a plan, in order, the op in the first plan's stream that each of its ops was.
using OpOrigins = std::vector<std::vector<size_t>>;

/// What must stay the same for a smaller plan to have the same trouble.
struct Trouble {
  Verdict verdict{};
  std::optional<uint32_t> hung_submission{};
  FindingKind kind{};
  std::pair<uint32_t, uint32_t> run{};
  std::optional<size_t> op{};
  std::optional<ChannelId> channel{}, root{};
  size_t chain_length = 0;
  uint64_t shortfall = 0;
  bool operator==(const Trouble&) const = default;
};

Trouble trouble_of(const pb::Plan& plan, const Attempt& attempt, bool on_device, const OpOrigins* origins) {
  Trouble trouble{attempt.diagnosis.verdict};
  if (attempt.hung_step) trouble.hung_submission = at(plan.steps(), *attempt.hung_step).origin();
  if (trouble.verdict != Verdict::DmaMismatch) return trouble;
  const Finding& cause = attempt.diagnosis.findings.front();
  const auto [step, run] = locate(plan, cause.place.value_or(Place{}), on_device);
  const FindingSite site = site_of(cause);
  trouble.kind = cause.kind();
  trouble.run = {at(plan.steps(), step).origin(), at(at(plan.steps(), step).runs(), run).origin()};
  size_t ordinal = run;
  for (uint32_t i = 0; i < step; ++i) ordinal += static_cast<size_t>(at(plan.steps(), i).runs_size());
  trouble.op = site.op && origins != nullptr ? origins->at(ordinal).at(*site.op) : site.op;
  trouble.channel = site.channel;
  if (!site.chain.empty()) trouble.root = site.chain.back();
  trouble.chain_length = site.chain.size();
  trouble.shortfall = site.bytes_expected.value_or(0) - site.bytes_sent.value_or(0);
  return trouble;
}

/// The plan with only these runs, counted across its steps, and only the contexts that they use.
pb::Plan with_runs(const pb::Plan& plan, const std::vector<size_t>& kept) {
  pb::Plan smaller = plan;
  smaller.clear_steps();
  smaller.clear_contexts();
  std::map<uint32_t, uint32_t> contexts;
  size_t ordinal = 0;
  for (pb::Plan::Step step : plan.steps()) {
    const auto all = step.runs();
    step.clear_runs();
    for (const auto& run : all) {
      if (std::ranges::binary_search(kept, ordinal++)) *step.add_runs() = run;
    }
    if (step.runs().empty() && !step.has_wait()) continue;
    const auto [entry, added] = contexts.try_emplace(step.context(), contexts.size());
    if (added) *smaller.add_contexts() = at(plan.contexts(), step.context());
    step.set_context(entry->second);
    *smaller.add_steps() = std::move(step);
  }
  return smaller;
}

/// The pieces that can be cut from a plan's streams: each transfer from its descriptor to its push, and every other op.
class Pieces {
 public:
  static Result<Pieces> of(const pb::Plan& plan) {
    Pieces pieces(plan);
    for (const auto& step : plan.steps()) {
      for (const auto& run : step.runs()) pieces.add(TRY(parse_txn(at(plan.streams(), run.stream()))));
    }
    return pieces;
  }

  [[nodiscard]] size_t size() const { return pieces_.size(); }

  pb::Plan keeping(const std::vector<size_t>& kept, OpOrigins& origins) const {
    origins.assign(streams_.size(), {});
    for (const size_t index : kept) {
      const auto [run, first, end] = pieces_[index];
      for (size_t op = first; op < end; ++op) origins[run].push_back(op);
    }
    pb::Plan smaller = plan_;
    smaller.clear_streams();
    size_t ordinal = 0;
    for (auto& step : *smaller.mutable_steps()) {
      for (auto& run : *step.mutable_runs()) {
        run.set_stream(add_stream(smaller, with_ops(streams_[ordinal], origins[ordinal])));
        ++ordinal;
      }
    }
    return smaller;
  }

 private:
  struct Piece {
    size_t run, first, end;
  };

  explicit Pieces(const pb::Plan& plan) : plan_(plan) {}

  void add(Txn stream) {
    bool in_transfer = false;
    for (size_t i = 0; i < stream.ops.size(); ++i) {
      const Op& op = stream.ops[i];
      if (!in_transfer) pieces_.push_back({streams_.size(), i, i});
      ++pieces_.back().end;
      const bool pushes = op.kind == OpKind::Write && channel_of_queue(op.address);
      in_transfer = (in_transfer || (op.kind == OpKind::BlockWrite && tile_of(op.address).row == 0)) && !pushes &&
                    op.kind != OpKind::TokenWait;
    }
    streams_.push_back(std::move(stream));
  }

  const pb::Plan& plan_;
  std::vector<Txn> streams_;
  std::vector<Piece> pieces_;
};

}  // namespace

Result<std::vector<size_t>> shrink(size_t count, const std::function<Result<bool>(const std::vector<size_t>&)>& holds) {
  std::vector<size_t> kept(count);
  std::iota(kept.begin(), kept.end(), 0);
  for (size_t before = count + 1; kept.size() < before;) {
    before = kept.size();
    for (size_t chunk = std::bit_ceil(kept.size()); chunk > 0; chunk /= 2) {
      // From the end, where the waits are: a transfer can go only once its wait has.
      for (size_t end = kept.size(); end > 0;) {
        const size_t first = end - std::min(end, chunk);
        std::vector<size_t> rest = kept;
        rest.erase(rest.begin() + static_cast<ptrdiff_t>(first), rest.begin() + static_cast<ptrdiff_t>(end));
        if (TRY(holds(rest))) kept = std::move(rest);
        end = first;
      }
    }
  }
  return kept;
}

Result<pb::Plan> minimize(const pb::Plan& plan, const Attempt& first, bool on_device, const Attempter& attempt) {
  const Trouble wanted = trouble_of(plan, first, on_device, nullptr);
  const auto same = [&](const pb::Plan& smaller, const OpOrigins* origins) -> Result<bool> {
    const auto is_hung_step = [&](const pb::Plan::Step& step) {
      return !wanted.hung_submission || step.origin() == wanted.hung_submission;
    };
    if (std::ranges::none_of(smaller.steps(), is_hung_step)) return false;
    return trouble_of(smaller, TRY(attempt(smaller)), on_device, origins) == wanted;
  };
  pb::Plan fewer = with_runs(
      plan, TRY(shrink(count_runs(plan), [&](const auto& kept) { return same(with_runs(plan, kept), nullptr); })));
  if (!first.hung_step) return fewer;

  const Pieces pieces = TRY(Pieces::of(fewer));
  OpOrigins origins;
  const std::vector<size_t> kept =
      TRY(shrink(pieces.size(), [&](const auto& some) { return same(pieces.keeping(some, origins), &origins); }));
  return pieces.keeping(kept, origins);
}

uint64_t count_runs(const pb::Plan& plan) {
  uint64_t runs = 0;
  for (const auto& step : plan.steps()) runs += static_cast<uint64_t>(step.runs_size());
  return runs;
}

uint64_t count_ops(const pb::Plan& plan) {
  uint64_t ops = 0;
  for (const auto& step : plan.steps()) {
    for (const auto& run : step.runs()) ops += u32(at(plan.streams(), run.stream()), 8);
  }
  return ops;
}

}  // namespace xdna
