#include "lab/campaign/reply.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "lab/faults/retrace.h"
#include "records/json_document.h"

namespace cled::lab {
namespace {

using records::json_string;

std::string request_of(const Settings& settings, const Input& input) {
  const Search& search = settings.search;
  return fmt::format(
      R"({{"model": {}, "messages": [{{"role": "user", "content": {}}}], "max_tokens": {}, )"
      R"("temperature": {}, "top_p": {}, {}"logprobs": true, "return_token_ids": true}})",
      json_string(settings.model), json_string(settings.prefix + input.text), search.max_new,
      search.temperature, search.top_p,
      search.top_k > 0 ? fmt::format(R"("top_k": {}, )", search.top_k) : "");
}

// JSON has no NaN or infinity, and servers write them like this.
std::string logprob_entry(const std::string& piece, float logprob) {
  constexpr float kLowest = -9999;
  return fmt::format(R"({{"token": {}, "logprob": {}, "bytes": [{}], "top_logprobs": []}})",
                     json_string(piece),
                     std::isnan(logprob) ? "null" : fmt::format("{}", std::max(logprob, kLowest)),
                     fmt::join(std::vector<unsigned char>(piece.begin(), piece.end()), ", "));
}

}  // namespace

std::string reply_members(const Subject& subject, const Input& input, const Trial& trial,
                          const Effect& effect, const Output& output) {
  const Answer& answer = delivered(trial, effect);
  const Tokens& tokens = answer.tokens;
  // A fault that leaves the tokens alone still moves their log-probabilities.
  const std::vector<float> logprobs = trial.patch != nullptr && !effect.changed
                                          ? served_logprobs(subject.model(), trial, effect)
                                          : answer.logprobs;
  std::vector<std::string> entries(tokens.size());
  for (std::size_t i = 0; i < tokens.size(); ++i)
    entries[i] = logprob_entry(subject.tokenizer().bytes_of(tokens[i]), logprobs[i]);
  const std::size_t prompt_tokens = trial.baseline->prompt.tokens.size();
  return fmt::format(
      R"("request": {}, "response": {{"object": "chat.completion", "model": {}, "choices": [{{)"
      R"("index": 0, "message": {{"role": "assistant", "content": {}}}, "finish_reason": "{}", )"
      R"("token_ids": [{}], "logprobs": {{"content": [{}]}}}}], )"
      R"("usage": {{"prompt_tokens": {}, "completion_tokens": {}, "total_tokens": {}}}}})",
      request_of(subject.settings(), input), json_string(subject.settings().model),
      json_string(output.text), output.cut ? "length" : "stop", fmt::join(tokens, ", "),
      fmt::join(entries, ", "), prompt_tokens, output.tokens, prompt_tokens + output.tokens);
}

}  // namespace cled::lab
