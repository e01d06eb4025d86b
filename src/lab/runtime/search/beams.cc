#include "lab/runtime/search/beams.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "lab/runtime/model/forward.h"
#include "lab/runtime/search/choice.h"

namespace cled::lab {
namespace {

// transformers rules a beam out by adding this. Under a fault, real scores can be lower still, so
// the same arithmetic is needed to give the same answer.
constexpr float kRuledOut = -1e9F;

// As torch.topk ranks: NaN is the largest.
bool outranks(float a, float b) { return a > b || (std::isnan(a) && !std::isnan(b)); }

constexpr auto kByScore = [](const auto& a, const auto& b) { return outranks(a.score, b.score); };

// A fault often makes scores tie, and then their order alone writes the text. These are the
// standard algorithms that torch.topk uses for short lists and for long ones, so ties fall as they
// do there.
template <typename Scored>
void keep_best_of_few(std::vector<Scored>& items, std::size_t count) {
  const auto last = items.begin() + static_cast<std::ptrdiff_t>(std::min(count, items.size())) - 1;
  std::nth_element(items.begin(), last, items.end(), kByScore);
  std::sort(items.begin(), last, kByScore);
  items.erase(last + 1, items.end());
}

template <typename Scored>
void keep_best_of_many(std::vector<Scored>& items, std::size_t count) {
  const auto end = items.begin() + static_cast<std::ptrdiff_t>(std::min(count, items.size()));
  std::partial_sort(items.begin(), end, items.end(), kByScore);
  items.erase(end, items.end());
}

class BeamSearch {
 public:
  BeamSearch(const Model& model, const Search& search, Sequence prompt)
      : model_(model),
        search_(search),
        chooser_(model, search),
        width_(std::max<std::size_t>(2, 1 + model.special.ends.size()) * search.beams),
        scores_(search.beams, kRuledOut),
        candidates_(search.beams),
        finished_(search.beams) {
    scores_[0] = 0;
    running_.push_back(std::move(prompt));  // All beams begin alike, so one stands for them.
  }

  // Empty once the search is over.
  std::vector<Sequence>& running() { return running_; }

  // Threads may score different beams at once.
  void score(std::size_t beam, float* logits) {
    log_softmax(logits, model_.vocabulary());
    chooser_.apply_rules(running_[beam], length_, logits);
    if (model_.special.renormalize) log_softmax(logits, model_.vocabulary());
    for (std::size_t same = beam; same < (length_ == 0 ? search_.beams : beam + 1); ++same) {
      // A token that is not among its beam's best so far would leave the later sort untouched.
      std::vector<float> best;
      candidates_[same].clear();
      for (Token token = 0; token < model_.vocabulary(); ++token) {
        const float total = logits[token] + scores_[same];
        if (best.size() == width_) {
          if (total <= best.back() || !outranks(total, best.back())) continue;
          best.pop_back();
        }
        best.insert(std::ranges::upper_bound(best, total, outranks), total);
        candidates_[same].push_back({total, beam, token});
      }
    }
  }

  void advance() {
    std::vector<Candidate> best;
    for (const auto& of_beam : candidates_) best.insert(best.end(), of_beam.begin(), of_beam.end());
    keep_best_of_many(best, width_);
    ++length_;
    collect_finished(best);

    const bool all_stop =
        std::ranges::all_of(best, [this](const Candidate& candidate) { return stops(candidate); });
    for (Candidate& candidate : best) candidate.score += stops(candidate) ? kRuledOut : 0;
    keep_best_of_few(best, search_.beams);
    std::vector<Sequence> next;
    if (!all_stop && may_improve(best.front().score)) {
      for (const Candidate& candidate : best) {
        scores_[next.size()] = candidate.score;
        next.emplace_back(running_[candidate.beam]).tokens.push_back(candidate.token);
        explored_.insert(candidate.token);
      }
    }
    running_ = std::move(next);
  }

  [[nodiscard]] Answer answer() const {
    Answer answer = chooser_.answer_of(finished_.front().tokens);
    answer.explored.assign(explored_.begin(), explored_.end());
    return answer;
  }

 private:
  struct Candidate {
    float score;
    std::size_t beam;
    Token token;
  };
  struct Hypothesis {
    float score = kRuledOut;
    Tokens tokens{};
    bool finished = false;
  };

  [[nodiscard]] bool stops(const Candidate& candidate) const {
    return length_ == search_.max_new || chooser_.is_end(candidate.token);
  }

  [[nodiscard]] float penalised(float score) const {
    return score /
           static_cast<float>(std::pow(static_cast<double>(length_), search_.length_penalty));
  }

  void collect_finished(const std::vector<Candidate>& best) {
    for (std::size_t rank = 0; rank < best.size(); ++rank) {
      const bool finished = rank < search_.beams && stops(best[rank]);
      const auto before = running_[best[rank].beam].generated();
      finished_.push_back({penalised(best[rank].score) + (finished ? 0 : kRuledOut),
                           {before.begin(), before.end()},
                           finished});
      finished_.back().tokens.push_back(best[rank].token);
    }
    keep_best_of_few(finished_, search_.beams);
  }

  [[nodiscard]] bool may_improve(float best_running) const {
    if (search_.early_stopping && std::ranges::all_of(finished_, &Hypothesis::finished))
      return false;
    const float worst =
        std::isnan(finished_.front().score) ? finished_.front().score : finished_.back().score;
    return std::ranges::any_of(finished_, [&](const Hypothesis& hypothesis) {
      return penalised(best_running) > (hypothesis.finished ? worst : kRuledOut);
    });
  }

  const Model& model_;
  const Search& search_;
  Chooser chooser_;
  std::size_t width_;  // Enough candidates that the beams can go on even if all of them may end.
  std::size_t length_ = 0;  // Of the running beams' outputs.
  std::vector<Sequence> running_;
  std::vector<float> scores_;
  std::vector<std::vector<Candidate>> candidates_;
  std::vector<Hypothesis> finished_;
  std::set<Token> explored_;
};

}  // namespace

std::vector<Answer> beam_search(const Model& model, const Search& search,
                                std::vector<Sequence> prompts) {
  std::vector<BeamSearch> searches;
  searches.reserve(prompts.size());
  for (Sequence& prompt : prompts) searches.emplace_back(model, search, std::move(prompt));
  for (;;) {
    std::vector<Pass> passes;
    std::vector<std::pair<BeamSearch*, std::size_t>> beams;
    for (BeamSearch& one : searches) {
      for (std::size_t beam = 0; beam < one.running().size(); ++beam) {
        passes.push_back({&one.running()[beam]});
        beams.emplace_back(&one, beam);
      }
    }
    if (passes.empty()) break;
    decode(model, passes, [&](std::size_t pass, std::size_t /*output*/, float* logits) {
      beams[pass].first->score(beams[pass].second, logits);
    });
    for (BeamSearch& one : searches) {
      if (!one.running().empty()) one.advance();
    }
  }
  std::vector<Answer> answers;
  answers.reserve(searches.size());
  for (const BeamSearch& one : searches) answers.push_back(one.answer());
  return answers;
}

}  // namespace cled::lab
