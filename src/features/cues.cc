#include "features/cues.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "features/prompt.h"

namespace cled::features {
namespace {

using text::Key;
using text::Piece;
using text::PieceKind;

constexpr auto kWishWords = std::to_array<std::pair<Wish, std::string_view>>({
    {kRepetition,
     "repeat repeats repeating repeatedly repetition repetitive chorus refrain song lyrics chant "
     "mantra shanty lullaby rhyme jingle wiederhole lied répète répéter chanson repite canción "
     "повтори повторить песню 重复 重複 歌词 歌詞 繰り 반복 가사"},
    {kRepetitionIfCounted, "times copies x mal fois veces volte vezes раз раза 次 遍 回 번"},
    {kOddity,
     "nonsense nonsensical gibberish garbled scramble scrambled shuffle typos misspell misspelled "
     "cipher backwards stutter stutters stuttering stammer glitch glitchy ascii emoji emojis "
     "password passwords random unrelated invented twister unsinn charabia бессмыслица 随机"},
    {kLanguage,
     "language languages pronounce pronunciation etymology vocabulary kanji hanzi hiragana "
     "katakana pinyin hangul cyrillic chinese mandarin cantonese japanese korean russian ukrainian "
     "arabic persian hindi sanskrit greek hebrew thai china japan korea russia greece thailand "
     "sprache langue idioma языке 语言 言語 언어"},
    {kTranslation,
     "translate translation translated translating übersetze übersetzen traduis traduire traduisez "
     "traduce traducir traduza traduci переведи переведите переклади 翻译 翻訳 번역"},
    {kDialogue,
     "dialogue dialog conversation conversations transcript transcribe screenplay roleplay "
     "interview gespräch diálogo диалог 对话 対話 会話 대화"},
    {kCopy,
     "copy echo verbatim proofread grammar spelling typo correct fix edit rewrite rephrase "
     "reformat "
     "format convert refactor quote extract korrigiere corrige исправь 修改 纠正 修正 수정"},
    {kArtifacts,
     "token tokens tokenizer tokeniser tokenization template templates chatml parser encoding "
     "encoded unicode utf mojibake charset escape escaped escapes 乱码 编码 文字化 кодировка"},
});

// Open addressing. Nearly every word of a prompt meets an empty slot at once.
class WishTable {
 public:
  WishTable() {
    for (const auto& [wish, words] : kWishWords) {
      Key cue = 0;
      text::for_each_piece(words, [&, wish = wish](const Piece& piece, std::string_view) {
        const Key key = text::key_of(piece);
        if (piece.spaced) insert(cue, wish);
        cue = piece.spaced || cue == 0 ? key : text::pair_key(last_, key);
        last_ = key;
      });
      insert(cue, wish);
    }
  }

  [[nodiscard]] std::uint8_t find(Key key) const { return slots_[slot_of(key)] & 0xFF; }

 private:
  static std::uint32_t tag_of(Key key) { return static_cast<std::uint32_t>(key >> 40 << 8); }

  [[nodiscard]] std::size_t slot_of(Key key) const {
    std::size_t at = key % slots_.size();
    while (slots_[at] != 0 && (slots_[at] & ~0xFFU) != tag_of(key)) at = (at + 1) % slots_.size();
    return at;
  }
  void insert(Key key, Wish wish) { slots_[slot_of(key)] |= tag_of(key) | wish; }

  std::array<std::uint32_t, 4096> slots_{};
  Key last_ = 0;
};

// Words, which stand for their stems, and pairs of ideographs.
class Stems {
 public:
  explicit Stems(std::string_view words) {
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

std::uint8_t wishes_of(Key key) {
  static const WishTable kTable;
  return kTable.find(key);
}

StemCues stem_cues_in(const Prompt& prompt) {
  static const Stems kOfRepetition(
      "repeat repetition times copies chorus refrain song lyrics chant mantra wiederhole "
      "répète répéter repite veces fois mal повтори раз 重复 重複 繰り 반복");
  static const Stems kOfOddity(
      "nonsense gibberish random garbled scramble shuffle typos misspell encode cipher backwards "
      "reverse spaces stutter glitch mojibake tokens tokenizer ascii emoji emojis Unsinn charabia "
      "бессмыслица 乱码 随机");
  static const Stems kOfLanguage(
      "translate language say pronounce Chinese Japanese Korean Russian Arabic Hindi Greek Hebrew "
      "Thai übersetze traduis traduce переведи 翻译 翻訳 번역");
  return {kOfRepetition.are_in(prompt), kOfOddity.are_in(prompt), kOfLanguage.are_in(prompt)};
}

}  // namespace cled::features
