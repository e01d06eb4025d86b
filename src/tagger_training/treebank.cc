#include "tagger_training/treebank.h"

#include <fmt/core.h>

#include <map>
#include <string_view>

#include "cled/error.h"
#include "records/line_reader.h"

namespace cled::tagger_training {
namespace {

using text::Tag;

// Petrov's mapping, with the tags that the web treebank adds (HYPH, NFP, ADD, GW, AFX).
const std::map<std::string_view, Tag>& penn_tags() {
  static const auto tags = [] {
    std::map<std::string_view, Tag> map;
    const auto add = [&map](Tag tag, std::initializer_list<std::string_view> names) {
      for (const std::string_view name : names) map[name] = tag;
    };
    add(Tag::kNoun, {"NN", "NNS", "NNP", "NNPS"});
    add(Tag::kVerb, {"MD", "VB", "VBD", "VBG", "VBN", "VBP", "VBZ"});
    add(Tag::kAdj, {"JJ", "JJR", "JJS"});
    add(Tag::kAdv, {"RB", "RBR", "RBS", "WRB"});
    add(Tag::kPron, {"PRP", "PRP$", "WP", "WP$"});
    add(Tag::kDet, {"DT", "EX", "PDT", "WDT"});
    add(Tag::kAdp, {"IN"});
    add(Tag::kNum, {"CD"});
    add(Tag::kConj, {"CC"});
    add(Tag::kPrt, {"POS", "RP", "TO"});
    add(Tag::kPunct, {".", ",", ":", "``", "''", "$", "#", "-LRB-", "-RRB-", "HYPH", "NFP"});
    add(Tag::kOther, {"FW", "LS", "SYM", "UH", "ADD", "GW", "AFX", "XX"});
    return map;
  }();
  return tags;
}

std::string_view column(std::string_view line, int index) {
  for (; index > 0; --index) {
    const std::size_t tab = line.find('\t');
    if (tab == std::string_view::npos) return {};
    line.remove_prefix(tab + 1);
  }
  return line.substr(0, line.find('\t'));
}

}  // namespace

std::vector<Sentence> read_treebank(const std::string& file) {
  constexpr std::string_view kTextComment = "# text = ";
  std::vector<Sentence> sentences;
  records::for_each_line_of(file, [&](std::string_view line, std::size_t number) {
    const auto refuse = [&](std::string_view problem) {
      throw Error(fmt::format("{}:{}: {}; expected CoNLL-U with \"# text\" comments and Penn tags",
                              file, number, problem));
    };
    if (line.starts_with(kTextComment)) {
      sentences.push_back({std::string(line.substr(kTextComment.size())), {}});
    }
    const bool range_or_empty_node = column(line, 0).find_first_of("-.") != std::string_view::npos;
    if (line.starts_with('#') || range_or_empty_node) return;
    if (sentences.empty()) refuse("a word comes before any sentence");

    const auto tag = penn_tags().find(column(line, 4));
    if (tag == penn_tags().end()) refuse("the fifth column is not a Penn tag");
    Sentence& sentence = sentences.back();
    const std::string_view form = column(line, 1);
    const std::size_t start =
        sentence.text.find(form, sentence.words.empty() ? 0 : sentence.words.back().end);
    if (start == std::string::npos) refuse("the word is not in its sentence's text");
    sentence.words.push_back({start, start + form.size(), tag->second});
  });
  if (sentences.empty()) throw Error(fmt::format("{}: no sentences; expected CoNLL-U", file));
  return sentences;
}

}  // namespace cled::tagger_training
