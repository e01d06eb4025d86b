#include "lab/quality/quality.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/utf8.h"
#include "lab/runtime/tokenizer/regex.h"

namespace cled::lab {
namespace {

using Words = std::vector<std::string>;
using Rules = std::vector<std::pair<Regex, std::string_view>>;

// Rewrites the text by each rule in turn, and splits it at spaces.
Words words_by(const Rules& rules, std::string_view original) {
  std::string text = valid_utf8(original);
  for (const auto& rule : rules) text = rule.first.replace(text, rule.second);
  Words words;
  for (std::size_t start = 0; (start = text.find_first_not_of(' ', start)) != std::string::npos;
       start += words.back().size()) {
    words.push_back(text.substr(start, text.find(' ', start) - start));
  }
  return words;
}

Words rouge_words(std::string_view text) {
  // Two letters outside ASCII have a lower case within it.
  static const Rules rules = {
      {Regex("\u0130"), "i "}, {Regex("\u212A"), "k"}, {Regex("[^A-Za-z0-9]+"), " "}};
  Words words = words_by(rules, text);
  for (std::string& word : words) {
    for (char& c : word) c |= 0x20;
  }
  return words;
}

// The "13a" rules of WMT's mteval.
Words bleu_words(std::string_view text) {
  static const std::string space = R"([\t-\r\x1c- \x85\p{Z}])";
  static const Rules rules = {{Regex(space + R"(++(*SKIP)\z)"), ""},
                              {Regex("<skipped>"), ""},
                              {Regex("-\n"), ""},
                              {Regex("&quot;"), "\""},
                              {Regex("&amp;"), "&"},
                              {Regex("&lt;"), "<"},
                              {Regex("&gt;"), ">"},
                              {Regex(R"(\A|\z)"), " "},
                              {Regex(R"([{-~\[-`!-&(-+:-@/])"), " $0 "},
                              {Regex("([^0-9])([.,])"), "$1 $2 "},
                              {Regex("([.,])([^0-9])"), " $1 $2"},
                              {Regex("([0-9])-"), "$1 - "},
                              {Regex(space), " "}};
  return words_by(rules, text);
}

// The n-grams of `words` that the reference has too, each counted no more often than it has it.
std::int64_t shared_grams(const Words& words, const Words& reference, std::size_t n) {
  const auto gram = [n](const Words& all, std::size_t first) {
    return Words(&all[first], &all[first] + n);
  };
  std::map<Words, std::int64_t> left;
  for (std::size_t i = 0; i + n <= reference.size(); ++i) ++left[gram(reference, i)];
  std::int64_t shared = 0;
  for (std::size_t i = 0; i + n <= words.size(); ++i) shared += left[gram(words, i)]-- > 0 ? 1 : 0;
  return shared;
}

}  // namespace

Quality compare(std::string_view text, std::string_view reference) {
  Quality quality{.texts = 1, .equal_texts = trimmed(text) == trimmed(reference) ? 1 : 0};
  if (const Words wanted = rouge_words(reference); !wanted.empty()) {
    quality.recall_sum = static_cast<double>(shared_grams(rouge_words(text), wanted, 1)) /
                         static_cast<double>(wanted.size());
  }
  const Words words = bleu_words(text);
  const Words wanted = bleu_words(reference);
  quality.reference_words = std::ssize(wanted);
  for (std::size_t order = 0; order < std::min(Quality::kOrders, words.size()); ++order) {
    quality.grams[order] = static_cast<std::int64_t>(words.size() - order);
    quality.matches[order] = shared_grams(words, wanted, order + 1);
  }
  return quality;
}

void Quality::add(const Quality& other, int times) {
  texts += times * other.texts;
  equal_texts += times * other.equal_texts;
  recall_sum += times * other.recall_sum;
  reference_words += times * other.reference_words;
  for (std::size_t order = 0; order < kOrders; ++order) {
    grams[order] += times * other.grams[order];
    matches[order] += times * other.matches[order];
  }
}

double Quality::rouge1() const {
  return texts > 0 ? std::max(0.0, recall_sum) / static_cast<double>(texts) : 0;
}

double Quality::exact() const {
  return texts > 0 ? static_cast<double>(equal_texts) / static_cast<double>(texts) : 0;
}

double Quality::bleu() const {
  if (matches.front() == 0 || grams.back() == 0) return 0;
  double log_score =
      std::min(0.0, 1 - static_cast<double>(reference_words) / static_cast<double>(grams.front()));
  double smoothed = 1;  // Stands in for no match at all, and halves each time.
  for (std::size_t order = 0; order < kOrders; ++order) {
    const double matched = matches[order] > 0 ? static_cast<double>(matches[order]) : smoothed /= 2;
    log_score += std::log(matched / static_cast<double>(grams[order])) / kOrders;
  }
  return 100 * std::exp(log_score);
}

}  // namespace cled::lab
