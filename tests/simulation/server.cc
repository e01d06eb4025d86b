#include "simulation/server.h"

#include <fmt/format.h>

#include <algorithm>

#include "backends/keys.h"
#include "probes/filler.h"

namespace cled::simulation {
namespace {

constexpr std::string_view kMark = "Question ";
constexpr std::size_t kFirstRequestId = 1'000'000;  // As a token.
constexpr std::size_t kUnlikelyId = 1;

std::optional<std::size_t> number_in(std::string_view body) {
  const std::size_t at = body.find(kMark);
  if (at == std::string_view::npos) return std::nullopt;
  return std::stoul(std::string(body.substr(at + kMark.size(), 12)));
}

std::string prose(Random chance, std::size_t bytes) {
  std::string text = filler(chance, bytes + 22);
  text.erase(0, text.find("\n\n") + 2);
  return text.erase(text.find_last_not_of(" \n") + 1);
}

Pieces in_events(std::string_view text, std::size_t batch) {
  Pieces events;
  std::size_t count = 0;
  for (std::string& token : tokens_of(text))
    (count++ % batch == 0 ? events.emplace_back() : events.back()) += token;
  return events;
}

// What the model is to go on from, if anything.
std::optional<std::string> draft_in(const Format& format, Json body) {
  const std::vector<Json> turns = body["messages"].items();
  if (!turns.empty()) {
    if (turns.back()["role"].text() != "assistant") return std::nullopt;
    return std::string(turns.back()["content"].text());
  }
  const std::string_view prompt = body["prompt"].text();
  if (&format == &kResponses || prompt.ends_with('?')) return std::nullopt;
  return std::string(prompt.substr(prompt.find('?') + 1));
}

Run reply_with(std::string body, unsigned status = 200) {
  Run run;
  run.status = status;
  run.chunks = {std::move(body)};
  return run;
}

Run refusal(unsigned status) { return reply_with(R"({"error":{"message":"no"}})", status); }

Run render(const Server& server, Json body) {
  const std::optional<std::string> draft = draft_in(kChat, body);
  if (draft && !server.shows_prompt) return refusal(404);
  const std::string prompt = json_string("<user>" + draft.value_or("") +
                                         (server.pretence == Pretence::kNone ? "" : "<assistant>"));
  const std::size_t id = kFirstRequestId + number_in(body["messages"].as_json()).value_or(0);
  return reply_with(fmt::format(R"({{"prompt":{0},"tokens":[{1}]}})", prompt, id));
}

Run tokenize(Json body) {
  const std::string_view text = body[body["prompt"].present() ? "prompt" : "content"].text();
  Pieces ids;
  if (const auto number = number_in(text)) ids.push_back(json_count(kFirstRequestId + *number));
  for (const std::string& token : tokens_of(ids.empty() ? text : ""))
    ids.push_back(token == kUnlikelyWord ? "1" : "2");
  return reply_with(R"({"tokens":)" + json_array(ids) + '}');
}

Run score(const Server& server, Json body) {
  Pieces places;
  for (const Json id : body["prompt"].items()) {
    const bool is_unlikely = server.misscores || id.count() == kUnlikelyId;
    places.push_back(fmt::format(
        R"({{"{}":{{"logprob":{},"rank":{}}},"3":{{"logprob":{},"rank":1}}}})", id.as_json(),
        is_unlikely ? -20 : -0.1, is_unlikely ? 9000 : 1, is_unlikely ? -0.01 : -3));
  }
  Run run = reply_with(R"({"choices":[{"prompt_logprobs":)" + json_array(places) + "}]}");
  run.scores = true;
  run.request = body["prompt"].item(0).count().value_or(kFirstRequestId) - kFirstRequestId;
  return run;
}

Run probe(int weights, Json body) {
  Random chance(weights, std::hash<std::string>()(body["messages"].as_json()));
  const std::string likeliest =
      fmt::format(R"([{{"token":"a","logprob":{:.2f}}},{{"token":"b","logprob":{:.2f}}}])",
                  -0.5 - weights * 2, -1 - weights * 2 - chance.unit());
  return reply_with(whole_of(
      kChat, {{}, {prose(chance, 60)}, {}}, 0,
      R"(,"logprobs":{"content":[{"token":"a","logprob":-1,"top_logprobs":)" + likeliest + "}]}"));
}

// A greedy answer depends on the request alone.
void write_turn(const Server& server, const Format& format, Json body, Random& chance, Run& run) {
  const Question question = format.read_request(body);
  Random of_request(run.request.value_or(0));
  const std::size_t bytes = 20 + of_request.below(of_request.below(3) == 0 ? 900 : 300);
  const bool reasons = of_request.below(5) == 0 && &format != &kCompletions &&
                       &format != &kLlamaCompletion && !body["prompt"].present();
  const Random luck = question.greedy ? of_request : Random(chance.next());
  std::string content = prose(luck, bytes);
  std::string reasoning = reasons ? "Let me think. " + prose(Random(Random(luck).next()), 150) : "";
  const std::string draft = draft_in(format, body).value_or("");
  run.is_continuation = !draft.empty();
  run.pretends =
      run.is_continuation && server.pretence != Pretence::kNone && !body["prompt"].present();
  if (run.is_continuation && !(run.pretends && server.pretence == Pretence::kBeginsAgain)) {
    content = content.starts_with(draft) ? content.substr(draft.size()) : " and then, " + content;
    reasoning.clear();
  }
  if (run.pretends && server.pretence != Pretence::kBeginsAgain) {
    content = server.pretence == Pretence::kNewTurn
                  ? "You are welcome. Is there anything else that I can do?"
                  : "";
    if (server.pretence == Pretence::kReasons)
      reasoning = "The user has said nothing new, so I should wait.";
  }
  if (question.offers_tools() && !run.pretends)
    run.turn.arguments = run.fault == Fault::kBadCall ? R"({"town":"Lima"})" : R"({"city":"Lima"})";

  std::string& damaged = !reasoning.empty() && chance.below(2) == 0 ? reasoning : content;
  const std::size_t onset =
      std::min(damaged.size(), damaged.find(' ', chance.below(damaged.size() + 1)));
  if (run.fault == Fault::kLoops) {
    std::string loop;
    for (std::size_t count = 30 + chance.below(60); count > 0; --count) loop += " the";
    damaged.replace(onset, chance.below(3) == 0 ? 0 : std::string::npos, loop);
  }
  if (run.fault == Fault::kFluent && onset < damaged.size()) damaged.insert(onset, kUnlikelyWord);
  if (run.fault == Fault::kBlank) content = run.turn.arguments = "";

  std::size_t left = question.max_tokens.value_or(SIZE_MAX);
  const std::size_t batch = chance.below(4) == 0 ? 1 : 3;
  for (const auto& [text, events] :
       {std::pair(&reasoning, &run.turn.reasoning), std::pair(&content, &run.turn.content)}) {
    Pieces tokens = tokens_of(*text);
    run.turn.is_cut |= tokens.size() > left;
    tokens.resize(std::min(tokens.size(), left));
    left -= tokens.size();
    *events = in_events(joined(tokens), batch);
  }
  if (run.turn.is_cut) run.turn.arguments.clear();
  run.content = (run.pretends ? "" : draft) + joined(run.turn.content);
}

Run generate(const Server& server, const Format& format, Json body, Fault fault,
             std::optional<std::size_t> number, Random& chance) {
  if (server.refuses_extras &&
      (body["cache_prompt"].exists() || body["return_token_ids"].exists() ||
       body["cache_salt"].text().size() > 8)) {
    Run run = refusal(400);
    run.refuses_extras = true;
    return run;
  }
  Run run;
  run.fault = fault;
  run.request = number;
  write_turn(server, format, body, chance, run);
  const std::string_view extra = body["return_token_ids"].is(true) ? R"(,"token_ids":[])" : "";
  const std::size_t id = chance.below(1'000'000);
  if (!format.read_request(body).streamed) {
    run.chunks = {whole_of(format, run.turn, id, extra)};
    if (fault == Fault::kErrorEvent) run.fault = Fault::kError;
    if (fault == Fault::kBreaksOff) run.chunks.front().resize(run.chunks.front().size() / 2);
    return run;
  }
  run.content_type =
      format.framing == Framing::kLines ? "application/x-ndjson" : "text/event-stream";
  run.chunks = stream_of(format, run.turn, id, extra);
  // Before the events that end it.
  if (run.breaks())
    run.chunks.resize(chance.below(std::max<std::size_t>(run.chunks.size(), 3) - 2));
  if (fault == Fault::kErrorEvent) run.chunks.push_back(error_event_of(format));
  return run;
}

Run respond(const Server& server, const Request& request, std::string_view text, Fault fault,
            Time now, Random& chance) {
  const std::string_view path = request.head.path();
  if (path == "/v1/models") return reply_with(R"({"data":[{"id":"m"}]})");
  const records::JsonDocument document(text);
  const Json body = document.root();
  if (path == "/tokenize" && !body["messages"].present()) return tokenize(body);
  if (path == "/tokenize" || path == "/apply-template" || body["_debug_render_only"].is(true))
    return render(server, body);
  const Format* format = format_at(path);
  if (format == nullptr) return refusal(404);
  const std::optional<std::size_t> number = number_in(text);
  const bool is_probe = request.head.get("User-Agent") == "cled-probe";
  Run run = body["prompt_logprobs"].present() ? score(server, body)
            : is_probe                        ? probe(server.weights(now), body)
                       : generate(server, *format, body, fault, number, chance);
  run.generates = !is_probe;
  if (is_probe && fault >= Fault::kUnreachable)
    run.fault = fault == Fault::kHangs ? fault : fault >= Fault::kError ? Fault::kError : fault;
  return run;
}

}  // namespace

std::string prompt_of(std::size_t request) {
  return fmt::format("{}{}: what happened in the village?", kMark, request);
}

Run Server::answer(const Request& request, Time now, Random& chance) const {
  const std::string_view text = request.body.empty() ? request.clients_body : request.body;
  const Fault struck = fault(now, chance);
  const std::string key = key_of(request.head);
  Run run = respond(*this, request, text, struck, now, chance);
  if (!run.request) run.request = number_in(text);
  // A gateway and a dead server never see the key.
  if (struck == Fault::kUnreachable || struck == Fault::kGateway) run.fault = struck;
  if (run.fault == Fault::kUnreachable) {
    run.status = 200;
    run.refuses_extras = false;
  }
  const bool sees_key = run.fault != Fault::kUnreachable && run.fault != Fault::kGateway &&
                        run.fault != Fault::kError;
  const bool is_refused =
      sees_key && checks_keys && !key.starts_with("good") && key != kOperatorsKey;
  if (is_refused) run.fault = Fault::kNone;
  const unsigned status = is_refused                      ? 401
                          : run.fault == Fault::kNotFound ? 404
                          : run.fault == Fault::kBusy     ? 429
                          : run.fault == Fault::kGateway  ? 503
                          : run.fault == Fault::kError    ? 500
                                                          : 0;
  if (status != 0) {
    run.status = status;
    run.refuses_extras = false;
    run.content_type = "application/json";
    run.chunks = refusal(status).chunks;
  }
  run.accepted_key = sees_key && !is_refused && !is_fallback;
  return run;
}

}  // namespace cled::simulation
