#include "daemon/excerpt.h"

#include "daemon/selection.h"
#include "formats/mailbox.h"

namespace xdna {
namespace {

std::optional<uint32_t> client_of(const pb::Event& event) {
  switch (event.kind_case()) {
    case pb::Event::kClientOpened: return event.client_opened().client();
    case pb::Event::kClientClosed: return event.client_closed();
    case pb::Event::kMapped: return event.mapped().client();
    case pb::Event::kLateStream: return event.late_stream().client();
    case pb::Event::kCrash: return event.crash().client();
    case pb::Event::kStack: return event.stack().client();
    case pb::Event::kFlmNote: return event.flm_note().client();
    case pb::Event::kEarlierJobs: return event.earlier_jobs().client();
    default: return std::nullopt;
  }
}

bool concerns_device(const pb::Event& event) {
  return event.has_tick() || event.has_lost() || event.has_timeout() || event.has_power() || event.has_driver() ||
         event.has_trimmed() || (event.has_mailbox() && mailbox::is_management(event.mailbox().opcode()));
}

}  // namespace

History excerpt_for(const History& history, const Timeline& timeline, const Joins& joins, uint32_t uid) {
  // A client whose opening was lost has no name, and is nobody's.
  const auto owned = [&](const Client& client) { return client.uid == uid && !client.name.empty(); };
  std::map<uint32_t, const Client*> clients;
  for (const Client& client : timeline.clients) {
    if (owned(client)) clients[client.id] = &client;
  }
  const auto in_own_buffer = [&](uint64_t address) {
    return std::ranges::any_of(clients, [&](const auto& client) {
      return std::ranges::any_of(client.second->buffers, [&](const Buffer& buffer) {
        return buffer.address != 0 && address - buffer.address < buffer.bytes;
      });
    });
  };
  const auto selected =
      select_events(history, timeline, joins, [&](const Call& call) { return owned(timeline[call.client]); });
  History out;
  size_t index = 0;
  history.each([&](uint64_t time_ns, const pb::Event& event) {
    if (const std::optional<bool> belongs = selected[index++]) {
      if (*belongs) out.add(time_ns, event);
    } else if (const auto client = client_of(event)) {
      if (clients.contains(*client)) out.add(time_ns, event);
    } else if (concerns_device(event) || (event.has_fault() && in_own_buffer(event.fault().address()))) {
      // Whoever's system call it was, the thread is not this user's to know.
      pb::Event anonymous = event;
      if (event.has_power() || (event.has_mailbox() && !event.mailbox().from_worker())) anonymous.clear_tid();
      out.add(time_ns, anonymous);
    }
  });
  return out;
}

}  // namespace xdna
