#include "lexicon_training/counter.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "cled/error.h"
#include "text/lexicon.h"

namespace cled::lexicon_training {
namespace {

using text::Lexicon;

// Rarest first, so that where two share a slot the commoner is written last.
template <typename Map>
auto by_count(const Map& map) {
  std::vector<std::pair<std::uint32_t, text::Key>> order;
  order.reserve(map.size());
  for (const auto& [key, entry] : map) order.emplace_back(entry.count, key);
  std::ranges::sort(order);
  return order;
}

unsigned rounded(double value, double lowest, double highest) {
  return static_cast<unsigned>(std::lround(std::clamp(value, lowest, highest)));
}

}  // namespace

void Counter::add(std::string_view text, const std::string& language) {
  const std::size_t number = languages_.try_emplace(language, languages_.size()).first->second;
  if (number >= kLanguages) throw Error("the lexicon tells at most 15 languages apart");
  text::Key previous = text::kNewlineKey;
  const auto count = [&](text::Key key) -> Word& {
    Word& word = words_[key];
    Pair& pair = pairs_[text::pair_key(previous, key)];
    pair = {pair.count + 1, &words_[std::exchange(previous, key)], &word};
    ++word.count;
    ++pieces_;
    return word;
  };
  text::for_each_piece(text, [&](const text::Piece& piece, std::string_view /*history*/) {
    if (piece.kind == text::PieceKind::kSpace || piece.kind == text::PieceKind::kBroken) return;
    Word& word = count(text::lexical_key(piece, text::key_of(piece)));
    if (piece.kind != text::PieceKind::kWord) return;
    // Each word counts once, since it is unknown words whose spelling is judged.
    if (word.count == 2)
      Lexicon::for_each_triple(piece, [&](std::uint32_t triple) { ++triples_[triple]; });
    if (piece.script != text::Script::kLatin) return;
    ++word.by_language[number];
    ++words_by_language_[number];
  });
  count(text::kNewlineKey);
}

unsigned Counter::language_of(const Word& word) const {
  std::array<double, kLanguages> rates{};
  double sum = 0;
  for (std::size_t i = 1; i < languages_.size(); ++i)
    sum += rates[i] = word.by_language[i] / std::max(1.0, words_by_language_[i]);
  const auto best = static_cast<unsigned>(std::ranges::max_element(rates) - rates.begin());
  return word.by_language[best] >= 4 && rates[best] >= 0.85 * sum ? best : 0;
}

Classes Counter::classify() {
  std::uint32_t known = 0;
  const auto order = by_count(words_);
  for (auto word = order.rbegin(); word != order.rend() && word->first >= 2; ++word)
    words_.at(word->second).number = ++known;
  std::vector<PairCount> counts;
  counts.reserve(pairs_.size());
  for (const auto& [key, pair] : pairs_)
    counts.push_back({pair.first->number, pair.second->number, pair.count});
  return find_classes(counts, known + 1);
}

void Counter::write_class_pairs(const Classes& classes, std::string& tables) const {
  for (std::size_t at = 0; at < classes.pairs.size(); ++at) {
    const double expected = classes.sizes[at / kClasses] * (classes.sizes[at % kClasses] / pieces_);
    const double half_bits = 2 * std::log2((classes.pairs[at] + 0.5) / (expected + 0.5));
    tables[Lexicon::kClassesAt + at] =
        static_cast<char>(std::lround(std::clamp(half_bits, -20.0, 10.0)));
  }
}

void Counter::write_words(const Classes& classes, std::string& tables) const {
  for (const auto& [count, key] : by_count(words_)) {
    if (count < 2) continue;
    const Word& word = words_.at(key);
    const unsigned frequency = rounded(std::log2(count) / Lexicon::kFrequencyStep, 1, 15);
    const std::uint32_t bits =
        Lexicon::word_bits(key, {frequency, language_of(word), classes.of_word[word.number]});
    std::memcpy(&tables[4 * Lexicon::word_slot(key)], &bits, sizeof bits);
  }
}

void Counter::write_pairs(std::string& tables) const {
  for (const auto& [count, key] : by_count(pairs_)) {
    const Pair& pair = pairs_.at(key);
    if (pair.first->count < 2 || pair.second->count < 2) continue;
    const double expected = pair.first->count * (pair.second->count / pieces_);
    // The discount keeps a single sighting from looking like a bond.
    const unsigned affinity = rounded(3 + std::log2((count - 0.7) / expected) / 2, 1, 7);
    tables[Lexicon::kPairsAt + Lexicon::pair_slot(key)] =
        static_cast<char>(Lexicon::pair_bits(key, affinity));
  }
}

void Counter::write_triples(std::string& tables) const {
  constexpr char kUnseenBits = 12;
  std::fill_n(&tables[Lexicon::kTriplesAt], Lexicon::kTripleSlots, kUnseenBits);
  std::map<std::uint32_t, double> contexts;
  for (const auto& [triple, count] : triples_) contexts[triple >> 8] += count;
  for (const auto& [triple, count] : triples_) {
    const double bits = std::log2((contexts[triple >> 8] + 10) / count);
    char& slot = tables[Lexicon::kTriplesAt + Lexicon::triple_slot(triple)];
    slot = std::min(slot, static_cast<char>(rounded(bits, 0, kUnseenBits)));
  }
}

std::string Counter::tables() {
  std::string tables(Lexicon::kBytes, '\0');
  const Classes classes = classify();
  write_words(classes, tables);
  write_class_pairs(classes, tables);
  write_pairs(tables);
  write_triples(tables);
  return tables;
}

}  // namespace cled::lexicon_training
