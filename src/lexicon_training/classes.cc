#include "lexicon_training/classes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace cled::lexicon_training {
namespace {

constexpr int kPasses = 6;

double x_log_x(std::uint32_t x) {
  static const auto kSmall = [] {
    std::vector<double> values(1 << 14);
    for (std::size_t i = 1; i < values.size(); ++i)
      values[i] = static_cast<double>(i) * std::log(i);
    return values;
  }();
  return x < kSmall.size() ? kSmall[x] : x * std::log(x);
}

class Exchange {
 public:
  Exchange(std::span<const PairCount> pairs, std::size_t words)
      : classes{std::vector<std::uint8_t>(words), std::vector<std::uint32_t>(kClasses * kClasses),
                std::vector<std::uint32_t>(kClasses)},
        after_(words),
        before_(words),
        counts_(words) {
    for (std::size_t word = 1; word < words; ++word)
      classes.of_word[word] = 1 + word % (kClasses - 1);
    for (const auto [first, second, count] : pairs) {
      if (first == second && first != 0) continue;  // Rare, and it would spoil the sums.
      after_[first].push_back({second, count});
      before_[second].push_back({first, count});
      counts_[first] += count;
      classes.sizes[classes.of_word[first]] += count;
      classes.pairs[classes.of_word[first] * kClasses + classes.of_word[second]] += count;
    }
  }

  // To the class under which the text is likeliest.
  void move(std::size_t word) {
    const Company after = company(after_[word]);
    const Company before = company(before_[word]);
    const auto count_in = [&](std::size_t own, int sign) {
      for (const auto [other, count] : after) classes.pairs[own * kClasses + other] += sign * count;
      for (const auto [other, count] : before)
        classes.pairs[other * kClasses + own] += sign * count;
      classes.sizes[own] += sign * counts_[word];
    };
    count_in(classes.of_word[word], -1);

    const auto rise = [](std::uint32_t from, std::uint32_t by) {
      return x_log_x(from + by) - x_log_x(from);
    };
    std::array<double, kClasses> gains{};
    for (std::size_t own = 1; own < kClasses; ++own) {
      double gain = -2 * rise(classes.sizes[own], counts_[word]);
      for (const auto [other, count] : after)
        gain += rise(classes.pairs[own * kClasses + other], count);
      for (const auto [other, count] : before)
        gain += rise(classes.pairs[other * kClasses + own], count);
      gains[own] = gain;
    }
    classes.of_word[word] = std::max_element(gains.begin() + 1, gains.end()) - gains.begin();
    count_in(classes.of_word[word], 1);
  }

  Classes classes;

 private:
  struct Neighbour {
    std::uint32_t number;
    std::uint32_t count;
  };
  using Company = std::vector<Neighbour>;

  // From words to their classes.
  [[nodiscard]] Company company(const Company& words) const {
    std::map<std::uint32_t, std::uint32_t> sums;
    for (const auto [word, count] : words) sums[classes.of_word[word]] += count;
    Company found;
    for (const auto& [number, count] : sums) found.push_back({number, count});
    return found;
  }

  std::vector<Company> after_;
  std::vector<Company> before_;
  std::vector<std::uint32_t> counts_;
};

}  // namespace

Classes find_classes(std::span<const PairCount> pairs, std::size_t words) {
  Exchange exchange(pairs, words);
  for (int pass = 0; pass < kPasses; ++pass) {
    for (std::size_t word = 1; word < words; ++word) exchange.move(word);
  }
  return std::move(exchange.classes);
}

}  // namespace cled::lexicon_training
