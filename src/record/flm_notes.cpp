#include "record/flm_notes.h"

#include "flm/install.h"
#include "record/identity.h"

namespace xdna {
namespace {

constexpr uint64_t kNotePatienceNs = 30 * kSecond;

pb::FlmNote note_of(const flm::Install& install) {
  pb::FlmNote note;
  note.set_version(install.version);
  note.set_model(install.model);
  note.set_model_type(install.config.model_type);
  for (const auto& [hash, name] : install.xclbins) {
    pb::FlmNote::Xclbin& xclbin = *note.add_xclbins();
    xclbin.set_pdi_hash(Bytes(bytes_of(hash)));
    xclbin.set_name(name);
  }
  for (const auto& [key, value] : install.config.sizes) {
    pb::FlmNote::Size& size = *note.add_sizes();
    size.set_key(key);
    size.set_value(value);
  }
  return note;
}

}  // namespace

void FlmNoteTaker::add_sources(std::vector<pollfd>& sources) const {
  if (helper_) sources.push_back(helper_->source());
}

void FlmNoteTaker::check() {
  if (helper_) {
    for (const helper::Answer& answer : helper_->take()) recorder_.add(started_ns_, answer.event());
    if (!helper_->ended() && elapsed(started_ns_, recorder_.now()) < kNotePatienceNs) return;
    helper_.reset();
  }
  const Timeline& timeline = recorder_.timeline();
  const auto fresh = std::ranges::find_if(timeline.contexts, [&](const Context& context) {
    return !context.pdi_hashes.empty() && timeline[context.client].is_named_flm() &&
           !asked_.contains(context.created_ns);
  });
  if (fresh != timeline.contexts.end()) start(fresh->client);
}

void FlmNoteTaker::start(ClientId id) {
  const Timeline& timeline = recorder_.timeline();
  const Client& client = timeline[id];
  std::set<Hash> designs;
  std::set<uint64_t> asked;
  for (const Context& context : timeline.contexts) {
    if (context.pdi_hashes.empty() || (context.client != id && !asked_.contains(context.created_ns))) continue;
    asked.insert(context.created_ns);
    if (context.client == id && context.destroyed_ns == 0) designs.insert(context.pdi_hashes.front());
  }
  asked_ = std::move(asked);
  if (designs.empty() || client.closed_ns != 0) return;

  const auto work = [&](const HelperProcess::Send& send) {
    if (!drop_privileges()) return;
    helper::Answer answer;
    pb::FlmNote& note = *answer.mutable_event()->mutable_flm_note();
    note = note_of(flm::read_install(fmt::format("/proc/{}", client.pid), designs));
    note.set_client(client.id);
    send(answer);
  };
  started_ns_ = recorder_.now();
  if (auto helper = HelperProcess::start(work)) helper_ = std::move(*helper);
}

}  // namespace xdna
