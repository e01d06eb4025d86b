#include "audit/audit.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "audit/scorer.h"
#include "base/blanks.h"

namespace cled::serving {
namespace {

constexpr std::size_t kMostSplits = 6;

// By place, other tokens that spell the text from there.
using Guess = std::map<std::size_t, Candidate>;

// Where each piece begins in the text, and where the last ends. Servers blur parts of characters,
// spell out special tokens and trim an answer, so a piece that is not there takes no room.
std::vector<std::size_t> offsets_of(const std::vector<std::string_view>& pieces,
                                    std::string_view text) {
  constexpr std::size_t kMostSkipped = 32;
  std::vector<std::size_t> offsets;
  std::size_t at = 0;
  for (std::string_view piece : pieces) {
    if (at == 0 && !text.starts_with(piece)) piece = from_first_word(piece);
    const std::size_t skipped = text.substr(at, piece.size() + kMostSkipped).find(piece);
    const bool is_there = skipped != std::string_view::npos;
    offsets.push_back(is_there ? at += skipped : at);
    at += is_there ? piece.size() : 0;
  }
  offsets.push_back(at);
  return offsets;
}

// One way to split the answer into tokens, as the scorer sees it.
class Split {
 public:
  Split(const Subject& subject, TokenIds token_ids, std::vector<Score> scores, double limit)
      : ids(std::move(token_ids)), subject_(&subject), scores_(std::move(scores)) {
    std::vector<std::string_view> pieces;
    for (const Subject::Served& one : subject.served) pieces.push_back(one.text);
    const std::vector<std::size_t> served_at = offsets_of(pieces, subject.text);
    for (std::size_t i = pieces.size(); i-- > 0;)
      if (served_at[i + 1] > served_at[i]) served_[served_at[i]] = &subject.served[i];

    const bool is_in_step = !subject.ids.empty() && pieces.size() == ids.size();
    pieces.assign(ids.size(), {});
    for (const Score& score : scores_) pieces[score.index] = score.token.text;
    offsets = is_in_step ? served_at : offsets_of(pieces, subject.text);

    for (const Score& score : scores_) {
      verify::Scored& token = tokens.emplace_back(verify::Scored{score.token.logprob, score.rank});
      for (const Candidate& one : score.likeliest) token.likeliest.push_back(one.logprob);
      const Subject::Served* served =
          is_in_step ? &subject.served[score.index] : served_from(score);
      if (served != nullptr && (is_in_step || served->text == score.token.text))
        token.served = served->logprob;
    }
    evidence = verify::evidence_against(tokens, subject.sampling, limit);
  }

  // Other splits that the model may have written, the safest guess first. A shorter token is a
  // risk, since nothing says yet how likely the rest of its word is.
  [[nodiscard]] std::array<Guess, 3> guesses(double limit) const {
    Guess safe;
    Guess risky;
    for (const Score& score : scores_) {
      const Subject::Served* served = served_from(score);
      const auto spells_it = [&](const Candidate& one) {
        return served != nullptr ? one.text == served->text
                                 : bytes_spelt(one, score.index).has_value();
      };
      const auto best = std::ranges::find_if(score.likeliest, spells_it);
      if (best == score.likeliest.end() || best->text == score.token.text) continue;
      const double gain = best->logprob - score.token.logprob;
      const bool is_accused = std::ranges::any_of(
          evidence, [&](const verify::Evidence& one) { return index_of(one) == score.index; });
      if (served != nullptr ||
          (gain > 0 && (is_accused || best->text.size() > score.token.text.size()))) {
        safe[score.index] = *best;
      } else if (gain > (score.index <= index_of(evidence.front()) ? 0 : limit)) {
        risky[score.index] = *best;  // It may have disturbed the tokens after it.
      }
    }
    return {safe, other_token_before(evidence.front().token), risky};
  }

  // A token may be the likeliest at its own place, and still one after which the next never comes.
  [[nodiscard]] Guess other_token_before(std::size_t place) const {
    constexpr std::size_t kTokensBack = 3;
    constexpr double kLeastLogprob = -10;
    Guess best;
    double most = kLeastLogprob;
    for (std::size_t at = place - std::min(place, kTokensBack); at <= place; ++at) {
      const Score& score = scores_[at];
      for (const Candidate& one : score.likeliest) {
        if (one.logprob <= most || one.text == score.token.text || !bytes_spelt(one, score.index))
          continue;
        best = {{score.index, one}};
        most = one.logprob;
      }
    }
    return best;
  }

  // How much of the text nothing speaks against, and then how likely all of it is.
  [[nodiscard]] std::pair<std::size_t, double> merit() const {
    double logprob = 0;
    for (const verify::Scored& token : tokens) logprob += token.logprob;
    return {evidence.empty() ? std::string::npos : offsets[index_of(evidence.front())], logprob};
  }

  // How much of the text the token would stand for at this place.
  [[nodiscard]] std::optional<std::size_t> bytes_spelt(const Candidate& token,
                                                       std::size_t index) const {
    const std::string_view rest = std::string_view(subject_->text).substr(offsets[index]);
    if (token.text.empty()) return std::nullopt;
    if (rest.starts_with(token.text)) return token.text.size();
    // The server may have trimmed the answer.
    const std::string_view word = from_first_word(token.text);
    if (rest.empty() ? word.empty() : offsets[index] == 0 && rest.starts_with(word))
      return word.size();
    return std::nullopt;
  }

  [[nodiscard]] std::size_t index_of(const verify::Evidence& one) const {
    return scores_[one.token].index;
  }

  TokenIds ids;
  std::vector<std::size_t> offsets;
  std::vector<verify::Scored> tokens;
  std::vector<verify::Evidence> evidence;

 private:
  [[nodiscard]] const Subject::Served* served_from(const Score& score) const {
    const auto found = served_.find(offsets[score.index]);
    return found != served_.end() && offsets[score.index + 1] > offsets[score.index] ? found->second
                                                                                     : nullptr;
  }

  const Subject* subject_;
  std::vector<Score> scores_;
  std::map<std::size_t, const Subject::Served*> served_;  // By where each begins.
};

// The ids with these tokens in their places. What one leaves of a word is tokenised anew.
Job<TokenIds> split_anew(Scorer& scorer, const Split& split, std::string_view text,
                         Guess likelier) {
  TokenIds ids;
  for (std::size_t index = 0; index < split.ids.size();) {
    const auto other = likelier.find(index);
    const std::optional<std::size_t> bytes =
        other != likelier.end() ? split.bytes_spelt(other->second, index) : std::nullopt;
    if (!bytes) {
      ids.push_back(split.ids[index++]);
      continue;
    }
    ids.push_back(other->second.id);
    const std::size_t end = split.offsets[index] + *bytes;
    if (*bytes == 0) likelier.erase(other);
    while (index < split.ids.size() && split.offsets[index] < end) ++index;
    if (split.offsets[index] <= end) continue;
    Job<TokenIds> call =
        scorer.inner_ids_of(std::string(text.substr(end, split.offsets[index] - end)));
    const TokenIds rest = co_await call;
    ids.insert(ids.end(), rest.begin(), rest.end());
  }
  co_return ids;
}

Audit verdict_on(const Split& split, const Subject& subject) {
  Audit result{.basis = subject.ids.empty() ? "text" : "ids",
               .tokens = split.ids.size(),
               .scored = split.tokens.size(),
               .largest_move = verify::largest_move(split.tokens, subject.sampling)};
  if (result.largest_move) result.basis = "logprobs";
  if (!verify::can_test(split.tokens, subject.sampling)) {
    result.why = "a penalty, a bias or a grammar shaped it, and it has no log-probabilities";
    return result;
  }
  result.verdict = split.evidence.empty() ? Audit::Verdict::kClean : Audit::Verdict::kCorrupted;
  if (result.accuses()) result.why = split.evidence.front().words;
  for (const verify::Evidence& one : split.evidence)
    result.spans.emplace_back(split.offsets[split.index_of(one)],
                              split.offsets[split.index_of(one) + 1]);
  return result;
}

Job<Audit> score_again(Scorer& scorer, const Subject& subject, double limit) {
  Job<TokenIds> call = scorer.prompt_ids();
  const TokenIds prompt = co_await call;
  TokenIds ids = subject.ids;
  if (subject.ids.empty() && !subject.text.empty()) {
    call = scorer.ids_of(subject.text);
    ids = co_await call;
  }
  if (subject.ids.empty() &&
      (subject.ended_itself || (ids.empty() && subject.counted_tokens > 0))) {
    Job<std::optional<std::size_t>> end = scorer.end_token();
    if (const std::optional<std::size_t> id = co_await end) ids.push_back(*id);
  }
  if (ids.empty()) throw Unscorable("it has no tokens");

  // Bare text may not split as it was written, and that must not count against it.
  std::optional<Split> best;
  std::set<TokenIds> tried;
  while (tried.size() < kMostSplits && tried.insert(ids).second) {
    Job<std::vector<Score>> scoring = scorer.score(
        prompt, ids, subject.served.size() == subject.ids.size() && !subject.ids.empty());
    std::vector<Score> scores = co_await scoring;
    Split split(subject, ids, std::move(scores), limit);
    if (!best || split.merit() > best->merit()) best = std::move(split);
    if (!subject.ids.empty() || best->evidence.empty()) break;
    const std::array<Guess, 3> guesses = best->guesses(limit);
    for (const Guess& guess : guesses) {
      call = split_anew(scorer, *best, subject.text, guess);
      ids = co_await call;
      if (!tried.contains(ids)) break;
    }
  }
  Audit result = verdict_on(*best, subject);
  // The count is of the text as it splits best, so it may fall a little short.
  if (!result.accuses() && subject.ids.empty() &&
      subject.counted_tokens > result.tokens + result.tokens / 8 + 6) {
    result.verdict = Audit::Verdict::kCorrupted;
    result.why = fmt::format("it took {} tokens, and its text has only {}", subject.counted_tokens,
                             result.tokens);
    result.spans.assign(1, {subject.text.size(), subject.text.size()});
  }
  co_return result;
}

}  // namespace

Job<Audit> audit(Target& scorer, const Subject& subject, double noise_limit, int retries) {
  Audit result;
  result.why = subject.obstacle;
  if (!result.why.empty()) co_return result;
  try {
    Scorer routes(scorer, subject, retries);
    Job<Audit> job = score_again(routes, subject, noise_limit);
    result = co_await job;
  } catch (const Unscorable& error) {
    result.why = error.what();
    result.scorer_broke = error.reply.broke();
  }
  co_return result;
}

}  // namespace cled::serving
