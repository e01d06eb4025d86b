#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace cled::lab {

// How near outputs come to their references. It adds up over a corpus.
struct Quality {
  static constexpr std::size_t kOrders = 4;

  std::int64_t texts = 0;
  std::int64_t equal_texts = 0;
  double recall_sum = 0;
  std::int64_t reference_words = 0;
  std::array<std::int64_t, kOrders> grams{};
  std::array<std::int64_t, kOrders> matches{};

  void add(const Quality& other, int times = 1);

  // The mean recall of words, from 0 to 1, as rouge-score gives it without a stemmer.
  [[nodiscard]] double rouge1() const;
  // From 0 to 100, as sacrebleu gives it by default.
  [[nodiscard]] double bleu() const;
  // The share of texts that equal their references, but for white space at the ends.
  [[nodiscard]] double exact() const;
};

Quality compare(std::string_view text, std::string_view reference);

}  // namespace cled::lab
