#include "lab/runtime/search/choice.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "base/random.h"

namespace cled::lab {
namespace {

constexpr float kNever = -std::numeric_limits<float>::infinity();

bool ends_with(std::span<const Token> tokens, std::span<const Token> ending) {
  return tokens.size() >= ending.size() && std::ranges::equal(tokens.last(ending.size()), ending);
}

std::uint64_t noise_at(const Sequence& sequence, std::size_t step) {
  return Random(sequence.noise, step).next();
}

}  // namespace

std::optional<Token> Chooser::forced(const Sequence& sequence, std::size_t output) const {
  if (output + 1 == search_.max_new && model_.special.forced_last)
    return model_.special.forced_last;
  return sequence.prompt_size + output == 1 ? model_.special.forced_first : std::nullopt;
}

void Chooser::apply_rules(const Sequence& sequence, std::size_t output, float* scores) const {
  const auto before = std::span(sequence.tokens).first(sequence.prompt_size + output);
  if (const std::size_t n = search_.no_repeat_ngram_size; n > 0) {
    for (std::size_t last = n - 1; last < before.size(); ++last) {
      if (ends_with(before.first(last), before.last(n - 1))) scores[before[last]] = kNever;
    }
  }
  for (const Tokens& words : model_.special.banned) {
    // Added, not set, so that a NaN stays, as in transformers.
    if (ends_with(before, std::span(words).first(words.size() - 1)))
      scores[words.back()] = scores[words.back()] + kNever;
  }
  if (before.size() < search_.min_length) {
    for (const Token end : model_.special.ends) scores[end] = kNever;
  }
  if (const auto token = forced(sequence, output)) {
    std::fill_n(scores, model_.vocabulary(), kNever);
    scores[*token] = 0;
  } else if (const auto* dropped = change_in<DroppedTop>(sequence.patch)) {
    if (output >= sequence.patch->onset && dropped->tokens.includes(output))
      scores[argmax(scores, model_.vocabulary())] = kNever;
  }
}

float Chooser::lowest_kept(const float* logits, float top) const {
  if (search_.top_k == 0 && search_.top_p == 1) return kNever;
  std::vector<float> kept(logits, logits + model_.vocabulary());
  if (search_.top_k > 0 && search_.top_k < kept.size()) {
    const auto last = kept.begin() + static_cast<std::ptrdiff_t>(search_.top_k - 1);
    std::nth_element(kept.begin(), last, kept.end(), std::greater<>());
    kept.resize(search_.top_k);
  }
  const auto weight = [&](float logit) {
    return std::exp((double{logit} - top) / search_.temperature);
  };
  double wanted = 0;
  for (const float logit : kept) wanted += weight(logit) * search_.top_p;
  // A heap, since the nucleus is mostly a few tokens of many thousands.
  std::ranges::make_heap(kept);
  for (; kept.size() > 1 && (wanted -= weight(kept.front())) > 0; kept.pop_back())
    std::ranges::pop_heap(kept);
  return kept.front();
}

Token Chooser::pick(std::uint64_t noise, const float* logits) const {
  auto best = static_cast<Token>(argmax(logits, model_.vocabulary()));
  const float top = logits[best];
  // Renormalising keeps the order, but one infinity or NaN makes every score NaN.
  if (model_.special.renormalize && !std::isfinite(top)) return 0;
  // PyTorch refuses to sample from NaN or infinity; a campaign needs some token.
  if (search_.temperature == 0 || !std::isfinite(top)) return best;

  // The largest of logit plus Gumbel noise is a sample of the softmax.
  const float lowest = lowest_kept(logits, top);
  double best_key = 0;
  for (Token token = 0; token < model_.vocabulary(); ++token) {
    if (logits[token] < lowest) continue;
    const double weight = std::exp((double{logits[token]} - top) / search_.temperature);
    const double uniform = Random(noise, token).unit();
    if (weight <= best_key * (1 - uniform)) continue;  // -log(u) >= 1 - u spares most logarithms.
    const double key = weight / -std::log(uniform);
    if (key > best_key) {
      best_key = key;
      best = token;
    }
  }
  return best;
}

Token Chooser::choose(Sequence& sequence, std::size_t output, float* logits) const {
  std::optional<Matrix> logprobs;
  if (output < sequence.logprobs.size()) {
    logprobs.emplace(1, model_.vocabulary());
    std::copy_n(logits, logprobs->stride(), logprobs->row(0));
    log_softmax(logprobs->row(0), model_.vocabulary());
  }
  apply_rules(sequence, output, logits);
  const Token token = pick(noise_at(sequence, output), logits);
  if (logprobs) sequence.logprobs[output] = logprobs->row(0)[token];
  return token;
}

float Chooser::shortfall(const Sequence& sequence, std::size_t output, std::size_t step,
                         Token token, float* logits) const {
  if (forced(sequence, output)) return 0;
  const float own = logits[token];
  if (search_.temperature == 0) return logits[argmax(logits, model_.vocabulary())] - own;

  const std::uint64_t noise = noise_at(sequence, step);
  const auto with_noise = [&](Token one, float logit) {
    return logit - search_.temperature * std::log(-std::log(Random(noise, one).unit()));
  };
  apply_rules(sequence, output, logits);
  const Token choice = pick(noise, logits);
  // A token just outside the top-k or top-p set can beat the choice.
  return static_cast<float>(
      std::max(0.0, with_noise(choice, logits[choice]) - with_noise(token, own)));
}

float Chooser::lead(const Sequence& sequence, std::size_t output, float* logits) const {
  apply_rules(sequence, output, logits);
  const float best = std::exchange(logits[argmax(logits, model_.vocabulary())], kNever);
  return best - logits[argmax(logits, model_.vocabulary())];
}

bool Chooser::is_end(Token token) const {
  return std::ranges::count(model_.special.ends, token) > 0;
}

bool Chooser::is_finished(std::span<const Token> generated) const {
  return !generated.empty() && (generated.size() == search_.max_new || is_end(generated.back()));
}

Answer Chooser::answer_of(std::span<const Token> generated) const {
  const bool cut = generated.size() == search_.max_new &&
                   (model_.special.forced_last || !is_end(generated.back()));
  return {{generated.begin(), generated.end()}, cut};
}

}  // namespace cled::lab
