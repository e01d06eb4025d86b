#include "simulation/world.h"

#include <fmt/format.h>

#include "backends/keys.h"
#include "base/names.h"

namespace cled::simulation {

using namespace std::chrono_literals;

void World::note(Client* client, const std::function<std::string()>& words) const {
  if (keeps_trace && client != nullptr)
    client->trace.push_back(
        fmt::format("{:9.3f} {}", std::chrono::duration<double>(now - Time(1h)).count(), words()));
}

void World::start(bool with_checker) {
  for (const Server& server : servers)
    (server.is_fallback ? settings.fallbacks : settings.members).push_back(server.upstream);
  auto pool =
      std::make_shared<Pool>(0.005, [](const Replica&, std::string_view, std::string_view) {});
  pool->health.set_replicas(settings, settings.members, now);
  served = std::make_shared<ServedPool>(ServedPool{settings, std::move(pool)});
  if (!with_checker) return;
  checker_.emplace(dispatcher_, *served, judge::Checking{detector_, {}, {0.2}});
  tend_checker(true);
}

void World::tend_checker(bool ticks) {
  dispatcher_.advance(now);
  if (ticks && checker_) {
    checker_->tick();
    at(now + 250ms, [this] { tend_checker(true); });
  }
  for (CallAction& action : dispatcher_.take_actions()) {
    if (auto* start = std::get_if<StartCall>(&action)) {
      open(nullptr, std::move(*start));
    } else if (const auto call = own_calls_.extract(std::get<CancelCall>(action).call)) {
      close(*call.mapped());
    }
  }
}

void World::send(std::size_t number, Ask ask, Time when) {
  Client& added = clients[number];
  static_cast<Ask&>(added) = std::move(ask);
  added.number = number;
  ++waiting_;
  at(when, [this, &added] {
    const records::JsonDocument& json = added.json.emplace(added.body);
    Question question = added.format->read_request(json.root());
    Sender sender(added.head, "127.0.0.1", json.root(), question);
    added.request.emplace(ClientRequest{*added.format,
                                        added.head,
                                        added.body,
                                        json,
                                        std::move(question),
                                        std::move(sender),
                                        served,
                                        {detector_, added.sensitivity, {0.2}},
                                        mode});
    added.guard.emplace(*added.request, guard_settings, memory_, now, chance.next());
    note(&added, [&] {
      return fmt::format("{} {} with the key {}", added.head.target, added.body,
                         key_of(added.head));
    });
    tell(added, Tick());
  });
  at(when + added.patience, [this, &added] {
    added.has_left = !added.is_finished;
    tell(added, ClientLeft());
  });
}

void World::tell(Client& client, GuardEvent event) {
  if (client.is_finished || !client.guard) return;
  for (Action& action : client.guard->handle(std::move(event), now))
    carry_out(client, std::move(action));
  if (client.is_finished) {
    --waiting_;
    check_response(*this, client);
    on_finish(client);
    client.guard.reset();
    return;
  }
  const Time deadline = client.guard->deadline();
  if (deadline <= now)
    throw Breach{fmt::format("request {}: the guard asks for a tick at once", client.number)};
  if (deadline >= client.tick_at && client.tick_at > now) return;
  client.tick_at = deadline;
  if (deadline != Time::max())
    at(deadline, [this, &client, deadline] {
      if (client.tick_at == deadline) tell(client, Tick());
    });
}

void World::carry_out(Client& client, Action action) {
  if (auto* start = std::get_if<StartCall>(&action)) return open(&client, std::move(*start));
  if (const auto* cancel = std::get_if<CancelCall>(&action)) {
    for (const auto& call : client.calls) {
      if (call->id != cancel->call || call->is_over) continue;
      note(&client, [&] { return fmt::format("call {} is cancelled", call->id); });
      check_cancellation(client, *call);
      close(*call);
    }
  } else if (auto* respond = std::get_if<Respond>(&action)) {
    if (client.response)
      throw Breach{fmt::format("request {}: one answer: it got two heads", client.number)};
    client.response = std::move(respond->head);
  } else if (const auto* send = std::get_if<Send>(&action)) {
    client.received += send->bytes;
  } else if (const auto* account = std::get_if<Account>(&action)) {
    note(&client,
         [&] { return fmt::format("outcome {}", name_in(kOutcomeNames, account->outcome)); });
    client.outcome = account->outcome;
  } else if (const auto* finish = std::get_if<Finish>(&action)) {
    client.is_finished = true;
    client.is_whole = finish->is_whole;
  }
}

void World::open(Client* client, StartCall action) {
  const Server& server = *std::ranges::find(servers, action.request.origin,
                                            [](const Server& one) { return one.upstream.origin; });
  auto call = std::make_shared<Call>(
      Call{client, action.call, &server, server.answer(action.request, now, chance)});
  const Run& run = call->run;
  note(client, [&] {
    return fmt::format("call {} to {}{} ({}{}): {} {}{}", call->id, server.upstream.name(),
                       action.request.head.target, server.upstream.backend->name,
                       server.has_one_slot ? ", one slot" : "", run.status,
                       kFaultNames[static_cast<std::size_t>(run.fault)],
                       run.generates ? fmt::format("{} {}",
                                                   run.pretends          ? ", pretends"
                                                   : run.is_continuation ? ", continues"
                                                                         : "",
                                                   json_string(run.content))
                                     : "");
  });
  check_call(*this, client, action.request, *call);
  if (run.accepted_key) accepted_keys.insert(key_of(action.request.head));
  client != nullptr ? client->calls.push_back(call)
                    : static_cast<void>(own_calls_[call->id] = call);
  const bool takes_the_slot =
      server.has_one_slot && run.generates && run.status == 200 && run.fault != Fault::kUnreachable;
  if (takes_the_slot) slots_[&server].push_back(call);
  if (!takes_the_slot || slots_[&server].size() == 1)
    at(now + 1ms + chance.below(30) * 1ms, [this, call] { step(call); });
}

void World::close(Call& call) {
  call.is_over = true;
  call.run.chunks = {};
  auto& queue = slots_[call.server];
  const bool frees_the_slot = !queue.empty() && queue.front().get() == &call;
  std::erase_if(queue, [&call](const auto& one) { return one.get() == &call; });
  if (frees_the_slot && !queue.empty()) at(now + 1ms, [this, next = queue.front()] { step(next); });
}

void World::deliver(Call& call, CallEvent event) {
  event.call = call.id;
  call.has_ended = event.ended && call.run.completes();
  const bool shows_a_break = call.run.breaks() && (event.failure || event.ended);
  if (shows_a_break && call.run.request && clients.contains(*call.run.request) &&
      (call.run.generates || call.run.scores))
    clients.at(*call.run.request).broken.insert(call.server);
  if (event.ended || event.failure) {
    note(call.client,
         [&] { return fmt::format("call {} {}", call.id, event.failure ? "fails" : "ends"); });
    close(call);
  }
  if (call.client != nullptr) return tell(*call.client, std::move(event));
  if (call.is_over) own_calls_.erase(call.id);
  dispatcher_.advance(now);
  dispatcher_.take(event);
  tend_checker(false);
}

// Sends the next few chunks, which may end in the middle of an event.
void World::step(const std::shared_ptr<Call>& call) {
  using Cause = CallFailure::Cause;
  if (call->is_over) return;
  Run& run = call->run;
  CallEvent event;
  if (run.fault == Fault::kUnreachable)
    return deliver(*call, {.failure = CallFailure{Cause::kUnreachable, "refused"}});
  const bool is_whole = run.content_type == "application/json";
  if (run.fault == Fault::kHangs && (is_whole || call->sent == run.chunks.size())) {
    return at(now + kTimeout, [this, call] {
      if (!call->is_over)
        deliver(*call, {.failure = CallFailure{Cause::kTimeout, "it was silent"}});
    });
  }
  // A whole reply takes as long to write as a stream.
  if (is_whole && run.generates && run.status == 200 && !std::exchange(call->has_head, true))
    return at(now + call->server->pace * static_cast<int>(run.turn.content.size()),
              [this, call] { step(call); });
  if (is_whole || !std::exchange(call->has_head, true))
    event.head = response_head(run.status, run.content_type);
  const std::size_t end = std::min(run.chunks.size(), call->sent + 1 + chance.below(4));
  const auto chunks = static_cast<int>(end - call->sent);
  while (call->sent < end) event.bytes += run.chunks[call->sent++];
  if (end < run.chunks.size() && chance.below(8) == 0) {
    const std::size_t half = run.chunks[end].size() / 2;
    event.bytes += run.chunks[end].substr(0, half);
    run.chunks[end].erase(0, half);
  }
  if (end == run.chunks.size() && run.fault == Fault::kBreaksOff) {
    event.failure = {Cause::kBroken, "it broke off"};
  } else {
    event.ended = end == run.chunks.size() && run.fault != Fault::kHangs;
  }
  const Duration pause = chance.below(200) == 0 ? 3s : Duration();
  if (!event.ended && !event.failure)
    at(now + call->server->pace * chunks + pause, [this, call] { step(call); });
  deliver(*call, std::move(event));
}

void World::run() {
  while (waiting_ > 0) {
    auto next = agenda_.extract(agenda_.begin());
    now = next.key();
    next.mapped()();
  }
}

}  // namespace cled::simulation
