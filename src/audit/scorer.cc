#include "audit/scorer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace cled::serving {
namespace {

using Scoring = Backend::Scoring;

// For a server that needs a request for each.
constexpr std::size_t kChosenTokens = 12;

std::string model_of(const Target& target) {
  return target.model.empty() ? "" : json_string(target.model);
}

[[noreturn]] void throw_unread() {
  throw Unscorable("the server's reply has no log-probabilities that cled can read");
}

// A scorer with a NaN is damaged itself.
double finite_logprob(Json value) {
  const std::optional<double> logprob = value.number();
  if (!logprob || std::isnan(*logprob)) throw_unread();
  return *logprob;
}

void sort_likeliest(Score& score, std::size_t most) {
  std::ranges::stable_sort(score.likeliest, std::greater(), &Candidate::logprob);
  score.likeliest.resize(std::min(most, score.likeliest.size()));
  if (score.likeliest.empty()) throw_unread();
}

// vLLM maps each id to its figures, and adds the token itself to the likeliest.
Score from_prompt_logprobs(Json place, std::size_t id, std::size_t alternatives) {
  Score score;
  if (!place.has(std::to_string(id))) throw_unread();
  for (const auto& [name, one] : place.members()) {
    score.likeliest.push_back({records::count_in(name).value_or(0),
                               std::string(one["decoded_token"].text()),
                               finite_logprob(one["logprob"])});
    if (score.likeliest.back().id != id) continue;
    score.token = score.likeliest.back();
    score.rank = one["rank"].count().value_or(0);
  }
  sort_likeliest(score, alternatives);
  return score;
}

// SGLang writes [log-probability, id, text], and llama.cpp an object.
Candidate candidate_in(Json one) {
  if (one.is_array())
    return {one.item(1).count().value_or(0), std::string(one.item(2).text()),
            finite_logprob(one.item(0))};
  return {one["id"].count().value_or(0), std::string(one["token"].text()),
          finite_logprob(one["logprob"])};
}

Score score_in(Json token, Json likeliest, std::size_t id) {
  Score score{0, candidate_in(token)};
  if (score.token.id != id) throw_unread();
  for (const Json one : likeliest.items()) score.likeliest.push_back(candidate_in(one));
  sort_likeliest(score, verify::kAlternatives);
  const auto listed = std::ranges::find(score.likeliest, id, &Candidate::id);
  if (listed != score.likeliest.end()) score.rank = 1 + (listed - score.likeliest.begin());
  return score;
}

Duration pause_after(const Reply& refusal, int tries) {
  const std::size_t asked = records::count_in(refusal.head.get("Retry-After")).value_or(0);
  return std::min<Duration>(std::chrono::seconds(60),
                            asked > 0 ? std::chrono::seconds(std::min<std::size_t>(asked, 60))
                                      : std::chrono::milliseconds(250 << tries));
}

std::string refusal_in(const Reply& reply) {
  const bool is_too_long =
      reply.head.status == 400 &&
      (mentions(reply.body, "context") || mentions(reply.body, "maximum model length"));
  return is_too_long ? "it is too long for the server"
                     : "the server did not score it: " + problem_in(reply);
}

}  // namespace

Job<std::string> Scorer::post(const char* route, std::string body) {
  for (int tries = 0;; ++tries) {
    if (target_.is_barred && target_.is_barred()) throw Unscorable("it has broken two servers");
    Job<Reply> call = target_.ask(route, body);
    Reply reply = co_await call;
    if (reply.ok()) co_return std::move(reply.body);
    if (reply.head.status != 429 || tries >= retries_) {
      const std::string why = refusal_in(reply);
      throw Unscorable(why, std::move(reply));
    }
    Job<> pause = target_.dispatcher->sleep(pause_after(reply, tries));
    co_await pause;
  }
}

Job<TokenIds> Scorer::tokens_from(std::string request) {
  Job<std::string> call = post("/tokenize", std::move(request));
  const std::string reply = co_await call;
  std::optional<TokenIds> ids;
  read_json(reply, [&ids](Json root) {
    if (root["tokens"].is_array()) ids.emplace();
    for (const Json id : root["tokens"].items()) ids->push_back(id.count().value_or(0));
  });
  if (!ids) throw Unscorable("the server's /tokenize gave no tokens");
  co_return std::move(*ids);
}

Job<TokenIds> Scorer::ids_of(std::string_view text, bool is_prompt) {
  const bool is_llama = target_.upstream.backend->scoring == Scoring::kTokenByToken;
  return tokens_from(json_object(
      {{"model", model_of(target_)},
       {is_llama ? "content" : "prompt", json_string(text)},
       {is_llama ? "add_special" : "add_special_tokens", is_prompt ? "true" : "false"}}));
}

// Some tokenisers put a space before a text, so it follows a sign that joins no token.
Job<TokenIds> Scorer::inner_ids_of(std::string text) {
  Job<TokenIds> alone = ids_of("\x01");
  Job<TokenIds> both = ids_of('\x01' + std::move(text));
  const TokenIds sign = co_await alone;
  TokenIds ids = co_await both;
  ids.erase(ids.begin(), std::ranges::mismatch(ids, sign).in1);
  co_return ids;
}

Job<TokenIds> Scorer::prompt_ids() {
  std::string text = subject_.prompt;
  if (!subject_.conversation.empty()) {
    const std::string chat = json_with(subject_.conversation, {{"model", model_of(target_)}});
    if (target_.upstream.backend->rendering == Backend::Rendering::kTokenize) {
      Job<TokenIds> call = tokens_from(chat);
      co_return co_await call;
    }
    Job<std::string> call = post("/apply-template", chat);
    const std::string reply = co_await call;
    read_json(reply, [&text](Json root) { text = root["prompt"].text(); });
  }
  Job<TokenIds> call = ids_of(text, true);
  co_return co_await call;
}

Job<std::optional<std::size_t>> Scorer::end_token() {
  if (!target_.upstream.backend->scores_in_one_prefill()) co_return std::nullopt;
  const auto turn = [this](const char* stays_open) {
    return tokens_from(json_object(
        {{"model", model_of(target_)},
         {"messages", R"([{"role":"user","content":"Hi"},{"role":"assistant","content":"Hi"}])"},
         {"add_generation_prompt", "false"},
         {"continue_final_message", stays_open}}));
  };
  Job<TokenIds> open_turn = turn("true");
  Job<TokenIds> closed_turn = turn("false");
  try {
    const TokenIds open = co_await open_turn;
    const TokenIds closed = co_await closed_turn;
    if (closed.size() > open.size() && std::equal(open.begin(), open.end(), closed.begin()))
      co_return closed[open.size()];
  } catch (const Unscorable&) {
    // Some templates continue no turn. The rest of the answer can still be scored.
  }
  co_return std::nullopt;
}

std::string Scorer::request_of(records::JsonMembers members, const TokenIds& ids,
                               const char* name) const {
  members.push_back({name, fmt::format("[{}]", fmt::join(ids, ","))});
  return json_object(members);
}

Job<std::vector<Score>> Scorer::score_by_token(const TokenIds& prompt, const TokenIds& answer,
                                               bool spreads) {
  std::vector<Score> scores;
  const std::size_t count = std::min(kChosenTokens, answer.size());
  for (std::size_t chosen = 0; chosen < count; ++chosen) {
    const std::size_t index = spreads ? chosen * answer.size() / count : chosen;
    TokenIds before = prompt;
    before.insert(before.end(), answer.begin(),
                  answer.begin() + static_cast<std::ptrdiff_t>(index));
    // The bias makes it choose the token. Later requests reuse only what the first computed afresh.
    const std::string request =
        request_of({{"model", model_of(target_)},
                    {"n_predict", "1"},
                    {"n_probs", json_count(verify::kAlternatives)},
                    {"logit_bias", fmt::format("[[{},1000]]", answer[index])},
                    {"cache_prompt", chosen == 0 ? "false" : "true"}},
                   before, "prompt");
    Job<std::string> call = post("/completion", request);
    const std::string reply = co_await call;
    target_.tokens += chosen == 0 ? before.size() + 1 : spreads ? answer.size() / count + 1 : 2;
    read_json(reply, [&](Json root) {
      // It has none for a part of a character.
      const Json token = root["completion_probabilities"].item(0);
      if (!token.present()) return;
      scores.push_back(score_in(token, token["top_logprobs"], answer[index]));
      scores.back().index = index;
    });
  }
  if (scores.empty()) throw_unread();
  co_return scores;
}

Job<std::vector<Score>> Scorer::score(const TokenIds& prompt, const TokenIds& answer,
                                      bool spreads) {
  const Scoring scoring = target_.upstream.backend->scoring;
  if (prompt.empty()) throw Unscorable("its prompt has no tokens");
  if (scoring == Scoring::kTokenByToken) {
    Job<std::vector<Score>> job = score_by_token(prompt, answer, spreads);
    co_return co_await job;
  }
  TokenIds all = prompt;
  all.insert(all.end(), answer.begin(), answer.end());
  // vLLM gives the alternatives of the prompt's tokens too, and its reply must stay readable.
  constexpr std::size_t kMostEntries = 200'000;
  const std::size_t alternatives = std::clamp<std::size_t>(
      kMostEntries / (scoring == Scoring::kGenerate ? answer.size() : all.size()), 1,
      verify::kAlternatives);
  std::string request;
  if (scoring == Scoring::kPromptLogprobs) {
    // This reads no cache, and writes only under the client's salt.
    request = request_of(
        {{"model", model_of(target_)},
         {"max_tokens", "1"},
         {"temperature", "0"},
         {"prompt_logprobs", json_count(alternatives)},
         {"cache_salt", subject_.cache_salt.empty() ? "" : json_string(subject_.cache_salt)}},
        all, "prompt");
  } else {
    records::JsonMembers members = target_.cache_bypass(subject_.cache_salt);
    members.insert(members.end(), {{"sampling_params", R"({"max_new_tokens":1,"temperature":0})"},
                                   {"return_logprob", "true"},
                                   {"return_text_in_logprobs", "true"},
                                   {"logprob_start_len", json_count(prompt.size() - 1)},
                                   {"top_logprobs_num", json_count(alternatives)}});
    request = request_of(std::move(members), all, "input_ids");
  }
  Job<std::string> call =
      post(scoring == Scoring::kGenerate ? "/generate" : "/v1/completions", std::move(request));
  const std::string reply = co_await call;
  target_.tokens += all.size() + 1;

  std::vector<Score> scores;
  read_json(reply, [&](Json root) {
    const Json meta = root["meta_info"];
    const std::vector<Json> places =
        (meta.present() ? meta["input_token_logprobs"] : root["choices"].item(0)["prompt_logprobs"])
            .items();
    for (std::size_t index = 0; index < answer.size() && places.size() > answer.size(); ++index) {
      const std::size_t at = places.size() - answer.size() + index;
      scores.push_back(
          meta.present() ? score_in(places[at], meta["input_top_logprobs"].item(at), answer[index])
                         : from_prompt_logprobs(places[at], answer[index], alternatives));
      scores.back().index = index;
    }
  });
  if (scores.empty()) throw_unread();
  co_return scores;
}

}  // namespace cled::serving
