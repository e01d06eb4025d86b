#include "verify/evidence.h"

#include <cmath>
#include <numeric>

#include "base/random.h"
#include "support.h"

namespace cled::tests {
namespace {

// A model whose n-th choice has a chance in proportion to 1/n^slope.
class PowerLaw {
 public:
  explicit PowerLaw(double slope) {
    for (int rank = 1; rank <= 30'000; ++rank) chances_.push_back(std::pow(rank, -slope));
    std::partial_sum(chances_.begin(), chances_.end(), std::back_inserter(below_));
  }

  std::size_t draw(Random& chance, double top_p = 1) const {
    return std::ranges::lower_bound(below_, chance.unit() * top_p * below_.back()) - below_.begin();
  }

  [[nodiscard]] verify::Scored score(std::size_t choice) const {
    verify::Scored token{logprob(choice), choice + 1};
    for (std::size_t i = 0; i < verify::kAlternatives; ++i) token.likeliest.push_back(logprob(i));
    return token;
  }

 private:
  [[nodiscard]] double logprob(std::size_t choice) const {
    return std::log(chances_[choice] / below_.back());
  }

  std::vector<double> chances_;
  std::vector<double> below_;
};

int accused_of(int answers, const PowerLaw& writer, const PowerLaw& scorer, double top_p) {
  Random chance(1);
  int accused = 0;
  for (int answer = 0; answer < answers; ++answer) {
    std::vector<verify::Scored> tokens(30);
    for (verify::Scored& token : tokens) token = scorer.score(writer.draw(chance, top_p));
    accused += verify::evidence_against(tokens, {.top_p = top_p}).empty() ? 0 : 1;
  }
  return accused;
}

TEST(Evidence, ChanceAccusesAtMostOneHealthyAnswerInAThousand) {
  for (const double slope : {1.2, 2.0}) {
    const PowerLaw model(slope);
    EXPECT_LE(accused_of(2000, model, model, 1), 2);
    EXPECT_LE(accused_of(1000, model, model, 0.9), 1);
  }
}

TEST(Evidence, AFlatterWriterIsFound) {
  EXPECT_GE(accused_of(100, PowerLaw(1.2), PowerLaw(2), 1), 90);
}

TEST(Evidence, EachSettingExcludesTheTokensBeyondIt) {
  const std::vector tokens = {PowerLaw(2).score(0), PowerLaw(2).score(15)};
  for (const verify::Sampling sampling :
       {verify::Sampling{.temperature = 0}, {.top_p = 0.8}, {.top_k = 3}, {.min_p = 0.1}})
    EXPECT_EQ(verify::evidence_against(tokens, sampling).at(0).token, 1);
  EXPECT_TRUE(verify::evidence_against(tokens, {.top_p = 0.99, .top_k = 16}).empty());
  EXPECT_TRUE(verify::evidence_against(tokens, {.temperature = 0, .reshaped = true}).empty());
}

TEST(Evidence, AServedLogProbabilityMayMoveByTheNoiseAlone) {
  std::vector tokens = {PowerLaw(2).score(1)};
  for (const auto& [move, found] :
       {std::pair(0.9, 0), std::pair(1.1, 1), std::pair(std::nan(""), 1)}) {
    tokens[0].served = tokens[0].logprob - move;
    EXPECT_EQ(verify::evidence_against(tokens, {}).size(), found);
  }
}

}  // namespace
}  // namespace cled::tests
