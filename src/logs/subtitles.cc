#include "logs/subtitles.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/blanks.h"

namespace cled::logs {
namespace {

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return without_outer_space(line);
}

bool is_timing(std::string_view line) {
  const std::size_t arrow = line.find("-->");
  return arrow != std::string_view::npos && line.find(':') < arrow &&
         line.find_first_not_of("0123456789:,. ") == arrow;
}

bool is_cue_number(std::string_view line) {
  return !line.empty() && line.find_first_not_of("0123456789") == std::string_view::npos;
}

// Less tags such as <i>, <v Ann> and <00:01.000>. A model's own <|endoftext|> stays.
std::string without_tags(std::string_view cue) {
  constexpr std::size_t kLongestTag = 64;
  constexpr std::pair<std::string_view, char> kEntities[] = {
      {"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&nbsp;", ' '}};
  std::string words;
  while (!cue.empty()) {
    const bool opens = cue.size() > 2 && cue[0] == '<' &&
                       (cue[1] == '/' || std::isalnum(static_cast<unsigned char>(cue[1])) != 0);
    const std::size_t end = opens ? cue.substr(0, kLongestTag).find('>') : std::string_view::npos;
    const auto* entity = std::ranges::find_if(
        kEntities, [cue](const auto& one) { return cue.starts_with(one.first); });
    if (end != std::string_view::npos && !cue.starts_with("<unk>")) {
      cue.remove_prefix(end + 1);
    } else if (entity != std::end(kEntities)) {
      words += entity->second;
      cue.remove_prefix(entity->first.size());
    } else {
      const std::string_view plain = cue.substr(0, cue.find_first_of("<&", 1));
      words += plain;
      cue.remove_prefix(plain.size());
    }
  }
  return words;
}

}  // namespace

bool are_subtitles(std::string_view start) {
  start = without_outer_space(start);
  const std::string_view first = take_line(start);
  return first.starts_with("WEBVTT") || (is_cue_number(first) && is_timing(take_line(start)));
}

void add_cue(std::string_view words, std::string& transcript) {
  words = without_outer_space(words);
  if (!transcript.empty() && !words.empty()) transcript += ' ';
  transcript += words;
}

std::string transcript_of(std::string_view subtitles) {
  // Whisper can show a cue again for each of its words, with that one underlined.
  const bool underlines = subtitles.find("</u>") != std::string_view::npos;
  std::string transcript;
  std::string last;
  while (!subtitles.empty()) {
    if (!is_timing(take_line(subtitles))) continue;
    std::string cue;
    for (std::string_view line; !(line = take_line(subtitles)).empty();) add_cue(line, cue);
    std::string words = without_tags(cue);
    if (!underlines || words != last || cue.starts_with("<u>")) add_cue(words, transcript);
    last = std::move(words);
  }
  return transcript;
}

}  // namespace cled::logs
