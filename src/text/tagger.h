#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include "text/tags.h"
#include "text/tokenizer.h"

namespace cled::text {

using TagCounts = std::array<std::size_t, kTagCount>;

// A greedy averaged perceptron over hashed features. It never allocates, and threads may share one.
class Tagger {
 public:
  static Tagger builtin();

  // `weights` are those of train_tagger(), and must outlive the tagger. Throws Error on a wrong
  // size.
  explicit Tagger(std::string_view weights);

  // Writes one tag a token to the start of `tags`.
  void tag(std::span<const Token> sentence, std::span<Tag> tags) const;

  [[nodiscard]] TagCounts count(std::string_view text) const;

  [[nodiscard]] std::string_view weights() const { return weights_; }

 private:
  std::string_view weights_;
};

}  // namespace cled::text
