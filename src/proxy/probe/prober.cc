#include "proxy/probe/prober.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "base/utf8.h"
#include "judge/reading.h"
#include "proxy/policy/pool.h"

namespace cled::proxy {
namespace {

using Dialect = Target::Dialect;

// Many first words are likely after these, and each draws on other knowledge.
const Prompts kOpenPrompts = {
    "Name a large animal, and say where it lives.", "Write a Python function that sorts a list.",
    "Wie spät ist es in Berlin, wenn es in London 9 Uhr ist?", "What is 17 times 23, and why?"};
// A healthy model is sure of these, so that noise seldom changes a word.
const Prompts kClosedPrompts = {"What is the capital of France?",
                                "Count from one to ten in words.",
                                "Who wrote Romeo and Juliet?",
                                "Translate into German: Good morning, my friend.",
                                "What is 12 plus 30?",
                                "Which planet is the largest?",
                                "List the days of the week.",
                                "Repeat this exactly: seven green owls, 4821."};
// Healthy models write at length about these, and seldom loop.
const Prompts kEssayPrompts = {"Explain in detail how rain forms.",
                               "Describe in detail how a printing press works.",
                               "Write a long letter to a friend about a journey by train.",
                               "Explain in detail why the seasons change."};

Fetch fetch_of(const Target& target, const char* method, const char* path, std::string body) {
  Upstream upstream = target.upstream;
  if (!upstream.probe_key.empty()) upstream.key = upstream.probe_key;
  Head head;
  head.method = method;
  head.target = path;
  head.set("User-Agent", "cled-probe");
  head = upstream.address(head);
  if (!target.replica_header.empty()) head.set("X-Cled-Replica", upstream.name());
  if (!body.empty()) {
    head.set("Content-Type", "application/json");
    head.set("Content-Length", std::to_string(body.size()));
  }
  return {upstream.origin, std::move(head), std::move(body)};
}

void read_models(Json list, Target& target) {
  static const std::map<std::string_view, Backend> kOwners = {{"vllm", Backend::kVllm},
                                                              {"sglang", Backend::kSglang},
                                                              {"llamacpp", Backend::kLlamaCpp},
                                                              {"library", Backend::kOllama}};
  target.listed_models.clear();
  for (const Json model : list["data"].items()) {
    // vLLM lists its adapters too.
    if (model["id"].is_string() && !model["parent"].present())
      target.listed_models.emplace_back(model["id"].text());
    const auto owner = kOwners.find(model["owned_by"].text());
    if (owner != kOwners.end() && target.upstream.backend == Backend::kGeneric)
      target.upstream.backend = owner->second;
  }
}

Odds odds_at(Json token) {
  Odds odds;
  for (const Json one : token["top_logprobs"].items()) {
    const double logprob = one["logprob"].number().value_or(NAN);
    // Pieces of characters may read alike.
    if (std::isfinite(logprob) &&
        std::ranges::count(odds, one["token"].text(), &TokenOdds::token) == 0)
      odds.push_back({std::string(one["token"].text()), logprob});
  }
  std::ranges::stable_sort(odds, std::greater(), &TokenOdds::logprob);
  return odds;
}

// Servers blur or leave out the tokens that are pieces of a character, so two answers may have
// parted unseen. A token beyond ASCII is therefore compared only where both chose it.
void read_later_odds(const std::vector<Json>& tokens, Fingerprint& print) {
  std::string before;
  for (const Json& token : tokens) {
    const std::string_view text = token["token"].text();
    if (text.empty() || text.find("\uFFFD") != std::string_view::npos) return;
    before += '\0';
    const bool is_ascii = std::ranges::none_of(text, is_continuation);
    print.later_odds[is_ascii ? before : before + std::string(text)] = odds_at(token);
    before += text;
  }
}

void read_odds(Json reply, const std::string& prompt, bool with_later, Fingerprint& print) {
  Odds& odds = print.odds[prompt];
  const std::vector<Json> choices = reply["choices"].items();
  std::vector<Json> tokens =
      choices.empty() ? choices : choices.front()["logprobs"]["content"].items();
  if (tokens.empty()) return;
  odds = odds_at(tokens.front());
  print.has_nan |= odds.empty() && !tokens.front()["top_logprobs"].items().empty();
  if (tokens.size() > kOpeningTokens) tokens.erase(tokens.begin() + kOpeningTokens, tokens.end());
  if (with_later) read_later_odds(tokens, print);
}

std::string words_in(Json reply) {
  Event event;
  kChat.read_whole(reply, event);
  return event.text_of(Part::kReasoning) + event.text_of(Part::kContent);
}

// vLLM fails the whole reply over a NaN.
bool tells_of_nan(const Fetched& reply) {
  return reply.head.status >= 400 && mentions(reply.body, "not JSON compliant");
}

bool tells_of_a_loop(const Fetched& reply) {
  bool loops = false;
  if (reply.head.status == 500)
    read_json(reply.body,
              [&loops](Json error) { loops = failure_in(error) == Failure::kRepetition; });
  return loops;
}

// The body may quote the prompt, which may be a user's, so it stays out of this.
std::string problem_in(const Fetched& reply) {
  if (reply.failure) return reply.failure->what();
  const unsigned status = reply.head.status;
  if (status == 401 || status == 403)
    return fmt::format("it answered {}; give it a key, as URL,probe-key-env=VARIABLE", status);
  if (status == 400 || status == 404 || status == 422)
    return fmt::format("it answered {} to a chat completion; check the URL and the model's name",
                       status);
  if (status != 200) return fmt::format("it answered {}", status);
  bool is_a_completion = false;
  read_json(reply.body, [&](Json root) { is_a_completion = !root["choices"].items().empty(); });
  return is_a_completion ? "" : "its reply is no chat completion; check the URL";
}

}  // namespace

Prompts prompts_for(Method method, const Baseline* baseline) {
  Prompts prompts;
  const auto add_keys = [&prompts](const auto& by_prompt) {
    for (const auto& entry : by_prompt) prompts.push_back(entry.first);
  };
  if (baseline != nullptr)
    method == Method::kText ? add_keys(baseline->print.answers) : add_keys(baseline->print.odds);
  if (!prompts.empty()) return prompts;
  return method == Method::kText ? kClosedPrompts : kOpenPrompts;
}

Prompts plain_prompts() {
  Prompts prompts = kOpenPrompts;
  prompts.insert(prompts.end(), kEssayPrompts.begin(), kEssayPrompts.end());
  return prompts;
}

std::string Prober::request_for(const Target& target, const std::string& prompt, Wish wish) {
  const bool is_full = target.dialect == Dialect::kFull;
  const bool is_bare = target.dialect == Dialect::kNoTemperature;
  const bool wants_odds = wish <= Wish::kOpeningOdds && target.dialect < Dialect::kNoLogprobs;
  const Backend backend = target.upstream.backend;
  const auto when = [](bool holds, std::string value) {
    return holds ? std::move(value) : std::string();
  };
  // A cache could hide damage to the weights, or hold damage of its own.
  std::random_device chance;
  const std::string salt =
      when(is_full && (backend == Backend::kVllm || backend == Backend::kSglang),
           fmt::format(R"("{:08x}{:08x}")", chance(), chance()));
  std::size_t tokens = wish == Wish::kOdds && !is_bare ? 1 : 8;
  if (wish == Wish::kOpeningOdds) tokens = kOpeningTokens;
  if (wish == Wish::kLongAnswer) tokens = 400;
  return json_object(
      {{"model", when(!target.model.empty(), json_string(target.model))},
       {"messages",
        json_array({json_object({{"role", R"("user")"}, {"content", json_string(prompt)}})})},
       {is_bare ? "max_completion_tokens" : "max_tokens", std::to_string(tokens)},
       // Small healthy models loop when they are greedy for long.
       {"temperature", when(!is_bare, wish == Wish::kLongAnswer ? "0.7" : "0")},
       {"logprobs", when(wants_odds, "true")},
       {"top_logprobs", when(wants_odds, is_full ? "20" : "5")},
       {"cache_prompt", when(is_full && backend == Backend::kLlamaCpp, "false")},
       {"cache_salt", salt},
       {"cache", when(is_full && backend == Backend::kLiteLlm, R"({"no-cache":true})")}});
}

std::vector<Fetched> Prober::knock(const Targets& targets, const std::vector<bool>& asked,
                                   Clock::duration patience) {
  std::vector<Fetch> requests;
  for (std::size_t i = 0; i < targets.size(); ++i)
    requests.push_back(asked[i] ? fetch_of(*targets[i], "GET", "/v1/models", {})
                                : Fetch{targets[i]->upstream.origin});
  std::vector<Fetched> replies = fetcher_.fetch(requests, patience);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (replies[i].head.status == 200)
      read_json(replies[i].body, [&](Json list) { read_models(list, *targets[i]); });
  }
  return replies;
}

// A balancer that does not follow X-Cled-Replica is asked until it has chosen each target.
std::vector<Fetched> Prober::deliver(const Targets& targets, const std::string& prompt, Wish wish) {
  constexpr int kMostRounds = 12;
  constexpr int kTimesAsLong = 12;
  std::vector<std::optional<Fetched>> replies(targets.size());
  for (int round = 0; round < kMostRounds; ++round) {
    std::vector<std::size_t> asked;
    std::vector<Fetch> requests;
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (replies[i]) continue;
      asked.push_back(i);
      requests.push_back(fetch_of(*targets[i], "POST", "/v1/chat/completions",
                                  request_for(*targets[i], prompt, wish)));
    }
    if (asked.empty()) break;
    std::vector<Fetched> fetched =
        fetcher_.fetch(requests, patience_ * (wish == Wish::kLongAnswer ? kTimesAsLong : 1));
    for (std::size_t i = 0; i < asked.size(); ++i) {
      Target& target = *targets[asked[i]];
      ++target.requests;
      read_json(fetched[i].body, [&target](Json root) {
        for (const char* count : {"prompt_tokens", "completion_tokens"})
          target.tokens += root["usage"][count].count().value_or(0);
      });
      std::size_t source = asked[i];
      if (!target.replica_header.empty() && !fetched[i].failure) {
        const std::string_view name = replica_named_in(fetched[i].head, target.replica_header);
        source = std::ranges::find_if(
                     targets, [name](const Target* one) { return one->upstream.name() == name; }) -
                 targets.begin();
      }
      if (source < targets.size() && !replies[source]) replies[source] = std::move(fetched[i]);
    }
  }
  std::vector<Fetched> all;
  all.reserve(replies.size());
  for (std::optional<Fetched>& reply : replies) {
    all.push_back(reply ? std::move(*reply)
                        : Fetched{{},
                                  {},
                                  CallFailed(CallFailed::Cause::kUnreachable,
                                             "the balancer never chose it")});
  }
  return all;
}

// Each is a chat completion, or blank for an error that tells of damage.
std::vector<std::optional<std::string>> Prober::ask(const Targets& targets,
                                                    const std::string& prompt, Wish wish) {
  std::vector<Fetched> replies = deliver(targets, prompt, wish);
  std::vector<std::optional<std::string>> bodies(targets.size());
  for (std::size_t i = 0; i < targets.size(); ++i) {
    Target& target = *targets[i];
    Fetched& reply = replies[i];
    while ((reply.head.status == 400 || reply.head.status == 422) && !tells_of_nan(reply) &&
           !target.has_answered && target.dialect != Dialect::kNoTemperature) {
      target.dialect = static_cast<Dialect>(static_cast<int>(target.dialect) + 1);
      reply = std::move(deliver({&target}, prompt, wish).front());
    }
    const bool damaged = tells_of_nan(reply) || tells_of_a_loop(reply);
    target.status = reply.head.status;
    target.problem = damaged ? "" : problem_in(reply);
    if (target.problem.empty()) {
      target.has_answered |= wish == Wish::kOdds;
      bodies[i] = damaged ? "" : std::move(reply.body);
    } else if (!target.has_answered) {
      target.dialect = Dialect::kFull;
    }
  }
  return bodies;
}

std::vector<std::optional<Fingerprint>> Prober::take(const Targets& targets, Method method,
                                                     const Prompts& prompts) {
  return take(targets, method == Method::kText ? Wish::kShortAnswer : Wish::kOdds, prompts);
}

std::vector<std::optional<Fingerprint>> Prober::take_opening(const Targets& targets,
                                                             const std::string& prompt) {
  return take(targets, Wish::kOpeningOdds, {prompt});
}

std::vector<std::optional<Fingerprint>> Prober::take(const Targets& targets, Wish wish,
                                                     const Prompts& prompts) {
  std::vector<std::optional<Fingerprint>> prints(targets.size(), Fingerprint());
  for (const std::string& prompt : prompts) {
    Targets left;
    for (std::size_t i = 0; i < targets.size(); ++i)
      if (prints[i]) left.push_back(targets[i]);
    const auto bodies = ask(left, prompt, wish);
    auto body = bodies.begin();
    for (std::optional<Fingerprint>& print : prints) {
      if (!print) continue;
      const std::optional<std::string>& reply = *body++;
      if (!reply) {
        print.reset();
      } else if (wish == Wish::kShortAnswer) {
        std::string& answer = print->answers[prompt];
        read_json(*reply, [&answer](Json root) { answer = words_in(root); });
      } else {
        print->has_nan |= reply->empty();
        read_json(*reply,
                  [&](Json root) { read_odds(root, prompt, wish == Wish::kOpeningOdds, *print); });
      }
    }
  }
  for (std::optional<Fingerprint>& print : prints) {
    if (print &&
        std::ranges::all_of(print->odds, [](const auto& entry) { return entry.second.empty(); }))
      print->odds.clear();
  }
  return prints;
}

std::vector<std::optional<Fingerprint>> Prober::take_whole(const Targets& targets,
                                                           const Baseline* baseline,
                                                           bool with_answers) {
  auto prints = take(targets, Method::kLogprobs, prompts_for(Method::kLogprobs, baseline));
  Targets answered;
  std::vector<const Fingerprint*> taken;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const std::optional<Fingerprint>& print = prints[i];
    if (!print) continue;
    answered.push_back(targets[i]);
    taken.push_back(&*print);
  }
  if (!with_answers && method_for(taken, baseline) == Method::kLogprobs) return prints;
  auto texts = take(answered, Method::kText, prompts_for(Method::kText, baseline));
  auto next = texts.begin();
  for (std::optional<Fingerprint>& print : prints) {
    if (!print) continue;
    if (std::optional<Fingerprint>& text = *next++) {
      print->answers = std::move(text->answers);
    } else {
      print.reset();
    }
  }
  return prints;
}

std::optional<bool> Prober::writes_badly(Target& target, const Checking& checking,
                                         std::string_view fixed_output, int needed) {
  int left = static_cast<int>(kEssayPrompts.size());
  for (const std::string& prompt : kEssayPrompts) {
    if (needed == 0 || left-- < needed) break;
    const std::optional<std::string> reply = ask({&target}, prompt, Wish::kLongAnswer).front();
    if (!reply) return std::nullopt;
    const std::string asked = request_for(target, prompt, Wish::kLongAnswer);
    const records::JsonDocument request(asked);
    const Question question = kChat.read_request(request.root());
    Reading reading(kChat, question, checking, false);
    reading.feed(*reply);
    reading.finish();
    const Text* content = reading.answer().plain_content();
    const bool is_fixed =
        !fixed_output.empty() && content != nullptr && content->kept.starts_with(fixed_output);
    if (reply->empty() || is_fixed || reading.answer().flagged_text() != nullptr) --needed;
  }
  return needed == 0;
}

}  // namespace cled::proxy
