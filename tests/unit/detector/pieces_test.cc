#include "text/pieces.h"

#include <tuple>

#include "lexicon_training/counter.h"
#include "support.h"
#include "text/lexicon.h"

namespace cled::tests {
namespace {

using namespace text;

std::vector<std::string> pieces_of(const std::string& text) {
  std::vector<std::string> found;
  for_each_piece(text, [&](const Piece& piece, std::string_view /*history*/) {
    found.emplace_back(piece.data, piece.size);
  });
  return found;
}

TEST(Pieces, CutsAtScriptsAndMarks) {
  EXPECT_THAT(pieces_of("Café's 42**слово日本\n  aб\xff"),
              testing::ElementsAre("Café", "'", "s", "42", "**", "слово", "日", "本", "\n  ", "a",
                                   "б", "\xff"));
  EXPECT_THAT(pieces_of(std::string(40, 'x')),
              testing::ElementsAre(std::string(32, 'x'), std::string(8, 'x')));
}

TEST(Pieces, TheFastPathMatchesThePlainOne) {
  const auto fields = [](const Piece& p) {
    return std::tuple(p.size, static_cast<int>(p.kind), static_cast<int>(p.script), p.wide,
                      p.capitalised, p.capitals);
  };
  for_all([&] {
    const std::string text = *any_text() + "@AZ[`az{";
    const std::string padded = text + std::string(16, '\0');
    const char* const end = padded.data() + text.size();
    for (const char* at = padded.data(); at < end; ++at)
      RC_ASSERT(fields(piece_at(at, end)) == fields(plain_piece_at(at, end)));
  });
}

TEST(Pieces, AKeyMadeWhenCompilingMatchesThePiecesOwn) {
  for (const std::string word : {"a", "user", "sentence", "assistant", "internationalisation"}) {
    for_each_piece(word, [&](const Piece& piece, std::string_view /*history*/) {
      EXPECT_EQ(key_of(piece), key_of_word(word));
    });
  }
}

TEST(Pieces, TheGlyphTableMatchesUnicode) {
  for (char32_t code = 0x80; code <= 0xFFFF; ++code) {
    ASSERT_EQ(glyph_of(code).category, plain_glyph_of(code).category)
        << static_cast<unsigned>(code);
    ASSERT_EQ(glyph_of(code).script, plain_glyph_of(code).script) << static_cast<unsigned>(code);
  }
}

Key key(const std::string& word) {
  Key found = 0;
  for_each_piece(word, [&](const Piece& piece, auto /*history*/) { found = key_of(piece); });
  return found;
}

TEST(Lexicon, HoldsWhatWasCounted) {
  lexicon_training::Counter counter;
  for (int i = 0; i < 32; ++i) {
    counter.add("The cat sat in Berlin.", "en");
    counter.add("Die Katze saß in Berlin.", "de");
  }
  const std::string tables = counter.tables();
  const Lexicon lexicon(tables.data());
  EXPECT_EQ(lexicon.word(key("CAT")).frequency, 4);
  EXPECT_EQ(lexicon.word(key("dog")).frequency, 0);
  EXPECT_NE(lexicon.word(key("cat")).language, lexicon.word(key("Katze")).language);
  EXPECT_EQ(lexicon.word(key("Berlin")).language, 0);
  const auto class_of = [&](const char* word) { return lexicon.word(key(word)).word_class; };
  EXPECT_GT(lexicon.class_affinity(class_of("in"), class_of("Berlin")), 0);
  EXPECT_LT(lexicon.class_affinity(class_of("Berlin"), class_of("in")), 0);
  EXPECT_GT(lexicon.affinity(pair_key(key("cat"), key("sat"))), 3);
  EXPECT_EQ(lexicon.affinity(pair_key(key("sat"), key("cat"))), 0);
}

}  // namespace
}  // namespace cled::tests
