#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "text/keys.h"

namespace cled::features {

// A flipped weight often favours one token, and pushes it in where it fits on neither side. This
// counts the new pairs that each content word stands in, and keeps the most of a word that recurs.
class Misfits {
 public:
  // Further on, any rare word of the topic would have gathered as many.
  static constexpr std::size_t kBytesRead = 640;

  [[nodiscard]] unsigned most() const { return most_; }

  // Any piece but a space. `new_pair` is of it and the piece before.
  void add(text::Key key, bool content, bool repeated, bool new_pair) {
    count(new_pair);
    slot_ = key % pairs_.size();
    content_ = content;
    repeated_ = repeated;
    pairs_[slot_] *= repeated | !content;
    count(new_pair);
  }

 private:
  void count(bool new_pair) {
    pairs_[slot_] += new_pair & content_;
    most_ = std::max<unsigned>(most_, pairs_[slot_] * (content_ & repeated_));
  }

  std::array<std::uint8_t, 256> pairs_{};
  std::size_t slot_ = 0;
  bool content_ = false;
  bool repeated_ = false;
  unsigned most_ = 0;
};

}  // namespace cled::features
