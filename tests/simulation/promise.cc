// The clauses of the guard's promise, as docs/proxy.md gives them.
#include <fmt/format.h>

#include <algorithm>

#include "backends/keys.h"
#include "base/names.h"
#include "simulation/world.h"

namespace cled::simulation {
namespace {

void require(bool holds, const Client& client, std::string_view clause, std::string_view problem) {
  if (!holds) throw Breach{fmt::format("request {}: {}: {}", client.number, clause, problem)};
}

// The call that a client with no guard would have made.
const Call* first_of(const Client& client) {
  for (const auto& call : client.calls)
    if (call->run.generates && !call->run.refuses_extras) return call.get();
  return nullptr;
}

bool says_something(const Run& run) { return !run.content.empty() || !run.turn.arguments.empty(); }

// Of a run whose last event has been sent, though its connection may still be open.
bool is_written(const Call& call) {
  return call.run.generates && call.run.completes() &&
         (call.has_ended || (call.sent > 0 && call.sent == call.run.chunks.size()));
}

// Whether the client has exactly this run's answer, or another run's words before its calls.
bool has_answer_of(const Client& client, const Received& got, const Call& call) {
  const Run& run = call.run;
  if (!call.run.generates || !run.completes() || got.arguments != run.turn.arguments) return false;
  const auto trimmed = [](std::string_view text) {
    return text.substr(0, text.find_last_not_of(" \n") + 1);
  };
  if (trimmed(got.content) == trimmed(run.content)) return true;
  return !got.arguments.empty() && !run.is_continuation &&
         std::ranges::any_of(client.calls,
                             [&](const auto& other) { return other->run.content == got.content; });
}

void check_error(const Client& client, const Call& first, const Received& got) {
  const unsigned status = client.response->status;
  const auto took_over = [&](const auto& call) {
    return call.get() != &first && call->run.breaks() && !got.content.empty() &&
           call->run.content.starts_with(got.content);
  };
  require(!first.run.completes() || std::ranges::any_of(client.calls, took_over), client,
          "no worse", "it got an error, though the first run was whole");
  const auto gave_it = [status](const auto& call) {
    const bool has_no_status =
        call->run.fault == Fault::kUnreachable || (call->run.breaks() && call->run.status == 200);
    return call->run.generates && !call->run.refuses_extras &&
           (has_no_status ? status == 200 || status == 502 || status == 504
                          : status == call->run.status);
  };
  require(std::ranges::any_of(client.calls, gave_it), client, "one answer",
          "no server gave that error");
  require(got.content.empty() ||
              std::ranges::any_of(
                  client.calls,
                  [&](const auto& call) { return call->run.content.starts_with(got.content); }),
          client, "one answer", "the text before the error is no run's");
}

void check_verdict(const Client& client, const Received& got,
                   const std::vector<const Call*>& writers, bool streamed) {
  const Head& head = *client.response;
  std::string verdict(head.get("X-Cled-Verdict"));
  std::string outcome(head.get("X-Cled-Outcome"));
  std::string replica(head.get("X-Cled-Replica"));
  require(!streamed || !got.verdict.empty(), client, "no disguise",
          "the last event has no verdict");
  read_json(got.verdict, [&](Json last) {
    verdict = last["verdict"].text();
    outcome = last["outcome"].text();
    replica = last["replica"].text();
  });
  require(client.outcome && outcome == name_in(kOutcomeNames, *client.outcome), client,
          "no disguise", "it is not told the last outcome");
  require(got.has_error == (outcome == "upstream_error") || verdict == "corrupted", client,
          "no disguise", "it is not told how it ended");
  if (got.has_error) return;
  require(std::ranges::any_of(
              writers, [&](const Call* call) { return call->server->upstream.name() == replica; }),
          client, "no disguise", "another replica wrote it");
  std::string loop;
  for (int i = 0; i < 60; ++i) loop += " the";
  require(verdict != "clean" || outcome == "resumed" || got.content.find(loop) == std::string::npos,
          client, "no disguise", "a loop is called clean");
}

}  // namespace

void check_call(const World& world, const Client* owner, const Request& request, const Call& call) {
  const Run& run = call.run;
  const Upstream& upstream = call.server->upstream;
  const auto found = run.request ? world.clients.find(*run.request) : world.clients.end();
  const Client* client = owner != nullptr               ? owner
                         : found != world.clients.end() ? &found->second
                                                        : nullptr;
  if (client == nullptr || !client->request) return;
  const Question& question = client->request->question;
  if (run.generates || run.scores) {
    require(client->broken.size() < 2 || client->broken.contains(call.server), *client,
            "no spreading", "a third server got it");
    const auto has_run = [](const auto& other) {
      return other->run.generates && other->run.status == 200 &&
             other->run.fault != Fault::kUnreachable;
    };
    require(!question.has_effects || !run.generates || std::ranges::none_of(client->calls, has_run),
            *client, "no spreading", "its effects happened twice");
  }
  const bool is_own = request.head.get("User-Agent") == "cled-probe";
  read_json(request.body.empty() ? request.clients_body : request.body, [&](Json body) {
    const std::string& model = upstream.model.empty() ? question.model : upstream.model;
    require(body["model"].text() == model, *client, "no straying", "it went to another model");
    require(!is_own || !call.server->is_fallback, *client, "no straying",
            "a fallback was to score it");
    require(
        !(run.generates || run.scores) || question.cache_salt.empty() || body["cache_salt"].given(),
        *client, "no straying", "it lost its salt");
  });
  const std::string key = key_of(request.head);
  const std::string clients_key = key_of(client->head);
  require(key != clients_key || (upstream.gets_client_key && !is_own), *client, "no straying",
          "its key went to another party");
  require(is_own || key != kOperatorsKey || world.accepted_keys.contains(clients_key), *client,
          "no straying", "it spent the operator's key, though no member had accepted its own");
}

void check_cancellation(const Client& client, const Call& call) {
  if (client.has_left || &call != first_of(client) || !call.run.completes() || is_written(call))
    return;
  // A fresh run that begins with the text shown has passed the tests of a continuation too.
  const std::string shown = received_in(*client.format, client.received, true).content;
  const auto takes_over = [&](const auto& other) {
    return other.get() != &call && other->run.generates &&
           (is_written(*other) ||
            (!shown.empty() && other->sent > 0 && other->run.content.starts_with(shown)));
  };
  require(std::ranges::any_of(client.calls, takes_over), client, "no worse",
          "the first run was given up for nothing");
}

void check_response(const World& world, const Client& client) {
  require(!client.has_left || client.patience < std::chrono::hours(24), client, "one answer",
          "it never came");
  if (client.has_left) return;
  require(client.response && client.is_whole, client, "one answer", "its connection was dropped");
  const bool is_served = client.response->status == 200;
  const bool streamed = is_served && client.request->question.streamed;
  Received got = is_served ? received_in(*client.format, client.received, streamed) : Received{};
  got.has_error |= !is_served;
  require(got.malformation.empty(), client, "one answer", got.malformation);
  require(client.received.find(R"("token_ids":[)") == std::string::npos, client, "one answer",
          "it has fields that it did not ask for");
  const Call* first = first_of(client);
  if (first == nullptr)
    return require(false, client, "one answer", "no server was asked as the client did");

  std::vector<const Call*> writers;
  for (const auto& call : client.calls)
    if (!got.has_error && has_answer_of(client, got, *call)) writers.push_back(call.get());
  if (got.has_error) {
    check_error(client, *first, got);
  } else {
    require(!writers.empty(), client, "one answer",
            "its text is no run's: " + json_string(got.content));
    require(!first->run.completes() || !says_something(first->run) || !got.content.empty() ||
                !got.arguments.empty(),
            client, "no worse", "a blank took the place of an answer");
  }
  if (world.mode != Mode::kObserve) check_verdict(client, got, writers, streamed);
}

}  // namespace cled::simulation
