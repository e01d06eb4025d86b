#include "simulation/scenarios.h"

#include <fmt/format.h>

namespace cled::simulation {
namespace {

using namespace std::chrono_literals;

bool one_in(Random& chance, std::uint64_t count) { return chance.below(count) == 0; }

template <typename Value>
Value one_of(Random& chance, std::initializer_list<Value> values) {
  return values.begin()[chance.below(values.size())];
}

Server& add_server(World& world, const std::string& name, const Backend& backend) {
  Server& server = world.servers.emplace_back();
  server.upstream = Upstream::parse(fmt::format("http://{0},name={0}", name), backend);
  server.upstream.gets_client_key = true;
  server.upstream.probe_key = kOperatorsKey;
  return server;
}

void spoil(Server& server, Random& chance) {
  const auto any_fault = [](Random& luck) {
    return one_in(luck, 3) ? Fault::kLoops
                           : static_cast<Fault>(1 + luck.below(std::size(kFaultNames) - 1));
  };
  const double share = one_of(chance, {0.0, 0.1, 0.4, 1.0});
  const std::optional<Fault> usual =
      one_in(chance, 2) ? std::optional(any_fault(chance)) : std::nullopt;
  server.fault = [=](Time, Random& luck) {
    return luck.unit() < share ? usual.value_or(any_fault(luck)) : Fault::kNone;
  };
  if (one_in(chance, 3)) server.pretence = static_cast<Pretence>(1 + chance.below(4));
  server.shows_prompt = one_in(chance, 2);
  server.refuses_extras = one_in(chance, 8);
  server.has_one_slot = one_in(chance, 5);
  server.misscores = one_in(chance, 6);
  server.pace = one_of<Duration>(chance, {2ms, 20ms, 20ms, 300ms});
}

Ask ask_in(const Format& format, std::size_t number, records::JsonMembers members,
           const std::string& key) {
  const std::string prompt = json_string(prompt_of(number));
  if (&format == &kChat || &format == &kMessages || &format == &kOllamaChat) {
    members.push_back({"messages", R"([{"role":"user","content":)" + prompt + "}]"});
  } else {
    members.push_back({&format == &kResponses ? "input" : "prompt", prompt});
  }
  Ask ask{&format, {}, json_object(members), {}};
  ask.head.method = "POST";
  ask.head.target =
      (format.framing == Framing::kLines || &format == &kLlamaCompletion ? "" : "/v1") +
      std::string(format.path_end);
  ask.head.set("Authorization", "Bearer " + key);
  return ask;
}

std::string tools_in(const Format& format) {
  constexpr std::string_view kSchema = R"({"type":"object","required":["city"]})";
  if (&format == &kMessages)
    return fmt::format(R"([{{"name":"weather","input_schema":{}}}])", kSchema);
  if (&format == &kResponses)
    return fmt::format(R"([{{"type":"function","name":"weather","parameters":{}}}])", kSchema);
  if (&format != &kChat && &format != &kOllamaChat) return {};
  return fmt::format(R"([{{"type":"function","function":{{"name":"weather","parameters":{}}}}}])",
                     kSchema);
}

Ask random_ask(Random& chance, std::size_t number) {
  const Format& format =
      *one_of(chance, {&kChat, &kChat, &kChat, &kCompletions, &kResponses, &kMessages, &kOllamaChat,
                       &kOllamaGenerate, &kLlamaCompletion});
  const char* limit = format.framing == Framing::kLines ? "num_predict"
                      : &format == &kResponses          ? "max_output_tokens"
                                                        : "max_tokens";
  records::JsonMembers members = {
      {"temperature", one_in(chance, 2) ? "0" : "1"},
      {limit, one_in(chance, 4) ? json_count(8 + chance.below(90)) : "4000"}};
  if (format.framing == Framing::kLines) members = {{"options", json_object(members)}};
  members.insert(members.end(), {{"model", one_in(chance, 8) ? R"("private")" : R"("m")"},
                                 {"stream", one_in(chance, 4) ? "false" : "true"},
                                 {"tools", one_in(chance, 6) ? tools_in(format) : ""},
                                 {"cache_salt", one_in(chance, 8) ? R"("tenant")" : ""},
                                 {"store", &format == &kChat && one_in(chance, 10) ? "true" : ""}});
  Ask ask = ask_in(format, number, members,
                   one_in(chance, 8) ? "guess" : fmt::format("good-{}", chance.below(6)));
  // A low threshold flags healthy text, here and there.
  if (one_in(chance, 3))
    ask.sensitivity = Threshold{one_of(chance, {0.003F, 0.01F, 0.03F, 0.1F, 0.3F})};
  if (one_in(chance, 40)) ask.patience = chance.below(3000) * 1ms;
  return ask;
}

}  // namespace

void fill_at_random(World& world) {
  Random& chance = world.chance;
  const bool verifies = one_in(chance, 4);
  const auto any_backend = [&]() -> const Backend& {
    return backend_named(
        verifies ? "vllm"
                 : one_of(chance, {"generic", "vllm", "sglang", "llama.cpp", "ollama", "openai"}));
  };
  const Backend& backend = any_backend();
  for (int i = 0, count = one_of(chance, {1, 1, 2, 3, 7}); i < count; ++i)
    add_server(world, fmt::format("member-{}", i), backend).checks_keys = true;
  for (int i = 0, count = one_of(chance, {0, 1, 1, 2}); i < count; ++i) {
    Server& server = add_server(world, fmt::format("fallback-{}", i), any_backend());
    server.is_fallback = true;
    server.checks_keys = server.upstream.gets_client_key = one_in(chance, 3);
    if (!server.checks_keys && !one_in(chance, 3)) server.upstream.key = kOperatorsKey;
    if (one_in(chance, 3)) server.upstream.model = "other";
  }
  for (Server& server : world.servers) spoil(server, chance);
  world.mode = one_of(
      chance, {Mode::kHold, Mode::kHold, Mode::kHold, Mode::kHold, Mode::kBuffer, Mode::kObserve});
  world.settings.observes = world.mode == Mode::kObserve;
  world.settings.verifies_all = verifies && !world.settings.observes && one_in(chance, 2);
  if (verifies && !world.settings.verifies_all) world.settings.verify_share = 0.5;
  world.settings.sends_probes = one_in(chance, 3);
  world.start(true);
  Time when = world.now;
  const std::size_t first = chance.below(100'000) * kRequestsOfAWorld;
  for (std::size_t i = 0; i < kRequestsOfAWorld; ++i)
    world.send(first + i, random_ask(chance, first + i), when += chance.below(1000) * 1ms);
}

void fill_as(std::string_view scenario, World& world, Failures& failures) {
  constexpr std::size_t kRequests = 600;
  Random& chance = world.chance;
  const Time begun = world.now;
  const std::size_t count = 2 + chance.below(4);
  const std::size_t affected =
      scenario == "upgrade" || scenario == "restart" ? count : 1 + chance.below(count / 2);
  for (std::size_t i = 0; i < count; ++i) {
    Server& server = add_server(world, fmt::format("member-{}", i), generic_backend());
    if (i >= affected) continue;
    // An upgrade rolls through the pool, and the others strike when they please.
    const Time from = begun + (scenario == "upgrade" ? static_cast<int>(i + 1) * 20s
                                                     : chance.below(100'000) * 1ms);
    const Duration length = scenario == "upgrade"
                                ? 10s
                                : 1s + chance.below(scenario == "restart" ? 15'000 : 90'000) * 1ms;
    const Duration period = 200ms + chance.below(8000) * 1ms;
    const Fault fault =
        scenario == "hang" ? Fault::kHangs
        : scenario == "refuse"
            ? one_of(chance, {Fault::kNotFound, Fault::kBusy, Fault::kGateway, Fault::kError})
        : scenario == "flap" ? one_of(chance, {Fault::kUnreachable, Fault::kGateway, Fault::kError})
                             : Fault::kUnreachable;
    server.fault = [=](Time now, Random&) {
      const bool strikes = now >= from && now < from + length &&
                           (scenario != "flap" || (now - from) / period % 2 == 0);
      return strikes ? fault : Fault::kNone;
    };
    if (scenario == "upgrade") server.weights = [from](Time now) { return now >= from ? 1 : 0; };
  }
  world.start(true);
  Time when = begun;
  for (std::size_t number = 0; number < kRequests; ++number) {
    when += chance.below(500) * 1ms;
    // A third must not run twice, so only routing can save them.
    Ask ask = ask_in(kChat, number,
                     {{"model", R"("m")"}, {"store", one_in(chance, 3) ? "true" : ""}}, "good");
    ask.patience = 30s;
    world.send(number, std::move(ask), when);
    failures.of_round_robin +=
        world.servers[number % count].fault(when, chance) != Fault::kNone ? 1 : 0;
  }
  world.on_finish = [&failures](const Client& client) {
    ++failures.requests;
    failures.of_cled += client.has_left || client.response->status != 200 ? 1 : 0;
  };
}

}  // namespace cled::simulation
