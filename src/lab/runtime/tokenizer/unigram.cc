#include "lab/runtime/tokenizer/unigram.h"

#include <limits>
#include <string>
#include <vector>

#include "base/utf8.h"

namespace cled::lab {
namespace {

using sentencepiece::SentencePieceProcessor;

constexpr std::size_t kMaxPieceCharacters = 16;  // SentencePiece's default.
constexpr double kUnknownScore = -100;           // Only where no piece has the character.

// The best cut of a word up to some byte, by its last piece.
struct Cut {
  double score = -std::numeric_limits<double>::infinity();
  std::size_t start = 0;
  int id = 0;
};

void encode_word(const SentencePieceProcessor& model, std::string_view word, Tokens& tokens) {
  const auto after = [word](std::size_t at) {
    for (++at; at < word.size() && is_continuation(word[at]);) ++at;
    return at;
  };
  std::vector<Cut> best(word.size() + 1);
  best[0].score = 0;
  for (std::size_t start = 0; start < word.size(); start = after(start)) {
    std::size_t end = start;
    for (std::size_t size = 1; size <= kMaxPieceCharacters && end < word.size(); ++size) {
      end = after(end);
      const int id = model.PieceToId(word.substr(start, end - start));
      const bool known = !model.IsUnknown(id) && !model.IsControl(id);
      if (!known && size > 1) continue;
      const double score = best[start].score + (known ? model.GetScore(id) : kUnknownScore);
      if (score > best[end].score) best[end] = {score, start, id};
    }
  }
  Tokens backwards;
  for (std::size_t end = word.size(); end > 0; end = best[end].start) {
    const auto token = static_cast<Token>(best[end].id);
    const bool fused =
        model.IsUnknown(best[end].id) && !backwards.empty() && backwards.back() == token;
    if (!fused) backwards.push_back(token);
  }
  tokens.insert(tokens.end(), backwards.rbegin(), backwards.rend());
}

}  // namespace

void encode_unigram(const SentencePieceProcessor& model, std::string_view text, Tokens& tokens) {
  std::string normalised;
  for (const std::string& piece : model.EncodeAsPieces(text)) normalised += piece;
  for (std::string_view rest = normalised; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find("\u2581", 1));
    encode_word(model, word, tokens);
    rest.remove_prefix(word.size());
  }
}

}  // namespace cled::lab
