#include "features/prompt.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "features/artifacts.h"
#include "features/marks.h"

namespace cled::features {
namespace {

using text::Key;
using text::Piece;
using text::PieceKind;

// In a longer prompt, numbers and telling words are a document's rather than the request's.
constexpr std::size_t kLongestRequest = 1000;

// Words, which stand for their stems, and pairs of ideographs.
class Cues {
 public:
  explicit Cues(std::string_view words) {
    Key previous = 0;
    text::for_each_piece(words, [&](const Piece& piece, std::string_view /*history*/) {
      const Key key = text::key_of(piece);
      if (piece.kind == PieceKind::kWord) keys_.at(size_++) = text::stem_key(piece);
      if (piece.kind == PieceKind::kIdeograph && !piece.spaced)
        keys_.at(size_++) = text::pair_key(previous, key);
      previous = key;
    });
  }

  [[nodiscard]] bool are_in(const Prompt& prompt) const {
    return std::any_of(keys_.begin(), keys_.begin() + size_,
                       [&](Key key) { return prompt.has(key); });
  }

 private:
  std::array<Key, 48> keys_{};
  std::size_t size_ = 0;
};

}  // namespace

text::Script Tongues::main_script() const {
  return static_cast<text::Script>(std::ranges::max_element(script_bytes) - script_bytes.begin());
}

std::size_t Tongues::main_language() const {
  const auto* most = std::max_element(language_words.begin() + 1, language_words.end());
  return *most == 0 ? 0 : static_cast<std::size_t>(most - language_words.begin());
}

bool Prompt::insert(Key key) {
  const bool fresh = !has(key);
  filter_[key % filter_.size()] |= bits_of(key);
  return fresh;
}

void Prompt::read(std::string_view text, const text::Lexicon& lexicon) {
  Key previous = text::kNewlineKey;
  std::size_t pairs = 0;
  std::size_t fresh_pairs = 0;
  text::for_each_piece(text, [&](const Piece& piece, std::string_view history) {
    if (piece.kind == PieceKind::kSpace) return;
    const Key key = text::key_of(piece);
    fresh_pairs += insert(text::pair_key(std::exchange(previous, key), key)) ? 1 : 0;
    ++pairs;
    if (piece.kind != PieceKind::kNewline) last_piece = shape_of(piece.kind, piece.data[0]);
    if (piece.is_wordlike()) {
      const text::WordEntry word = lexicon.word(key);
      ++words;
      content_words += insert(text::stem_key(piece)) & (word.frequency < kCommonFrequency);
      tongues.add(piece, word);
    } else if (piece.kind == PieceKind::kNumber) {
      insert(text::stem_key(piece));
      unsigned number = 0;
      if (piece.size <= 3 && bytes <= kLongestRequest)
        std::from_chars(piece.data, piece.end(), number);
      count = std::max(count, number);
    } else if (piece.data[0] == '>' || piece.data[0] == ']') {
      has_artifacts |= special_token_at_end(history) > 0;
    }
    if (piece.wide && piece.script <= text::Script::kLatin) {
      const WideArtifacts found = wide_artifacts_at_end(history, piece.size);
      has_artifacts |= piece.kind == PieceKind::kBroken || found.mojibake + found.token_marks > 0;
    }
  });
  repeated_pairs = static_cast<float>(pairs - fresh_pairs) / static_cast<float>(pairs + 1);
}

Prompt::Prompt(std::string_view text, const text::Lexicon& lexicon) : bytes(text.size()) {
  if (text.size() > kMaxBytes) {
    read(text.substr(0, kMaxBytes / 2), lexicon);
    text = text.substr(text.size() - kMaxBytes / 2);
  }
  read(text, lexicon);

  static const Cues kRepetition(
      "repeat repetition times copies chorus refrain song lyrics chant mantra wiederhole "
      "répète répéter repite veces fois mal повтори раз 重复 重複 繰り 반복");
  static const Cues kOddity(
      "nonsense gibberish random garbled scramble shuffle typos misspell encode cipher backwards "
      "reverse spaces stutter glitch mojibake tokens tokenizer ascii emoji emojis Unsinn charabia "
      "бессмыслица 乱码 随机");
  static const Cues kLanguage(
      "translate language say pronounce Chinese Japanese Korean Russian Arabic Hindi Greek Hebrew "
      "Thai übersetze traduis traduce переведи 翻译 翻訳 번역");
  if (bytes > kLongestRequest) return;
  asks_repetition = kRepetition.are_in(*this);
  asks_oddity = kOddity.are_in(*this);
  asks_language = kLanguage.are_in(*this);
}

}  // namespace cled::features
