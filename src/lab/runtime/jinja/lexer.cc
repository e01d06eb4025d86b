#include "lab/runtime/jinja/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/utf8.h"
#include "cled/error.h"

namespace cled::lab::jinja {
namespace {

constexpr std::string_view kBlanks = " \t\n\v\f\r";
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kWordCharacters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

class Lexer {
 public:
  explicit Lexer(std::string_view source) : rest_(source) {}

  std::vector<Tag> run() {
    if (rest_.ends_with('\n')) rest_.remove_suffix(1);
    for (bool at_line_start = true; !rest_.empty();) {
      std::size_t size = 0;
      while (size < rest_.size() && !opens_tag(rest_.substr(size))) ++size;
      std::string_view text = take(size);
      const char opener = rest_.empty() ? '\0' : take(2)[1];
      const std::string_view unindented = text.substr(0, text.find_last_not_of(" \t") + 1);
      if (skip("-")) {
        text = text.substr(0, text.find_last_not_of(kBlanks) + 1);
      } else if (!skip("+") && (opener == '%' || opener == '#') &&
                 (unindented.ends_with('\n') || (unindented.empty() && at_line_start))) {
        text = unindented;
      }
      if (!text.empty()) tags_.push_back({Tag::Type::kText, line_, std::string(text)});
      if (opener == '\0') break;
      const bool trims = opener == '#' ? skip_comment() : read_tag(opener == '{');
      if (trims) take_all_of(kBlanks);
      at_line_start = !trims && opener != '{' && skip("\n");
    }
    return std::move(tags_);
  }

 private:
  static bool opens_tag(std::string_view text) {
    return text.starts_with("{{") || text.starts_with("{%") || text.starts_with("{#");
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    throw Error(fmt::format("line {}: {}", line_, problem));
  }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    line_ += static_cast<std::size_t>(std::ranges::count(taken, '\n'));
    return taken;
  }

  std::string_view take_all_of(std::string_view set) { return take(rest_.find_first_not_of(set)); }

  bool skip(std::string_view text) { return rest_.starts_with(text) && !take(text.size()).empty(); }

  // Both tell whether the tag ends in a minus.
  bool skip_comment() {
    const std::size_t end = rest_.find("#}");
    if (end == std::string_view::npos) refuse("a comment is not closed");
    return take(end + 2).ends_with("-#}");
  }

  bool read_tag(bool is_output) {
    Tag& tag =
        tags_.emplace_back(Tag{is_output ? Tag::Type::kOutput : Tag::Type::kStatement, line_});
    for (int braces = 0;;) {
      take_all_of(kBlanks);
      if (rest_.empty()) refuse("a tag is not closed");
      if (braces == 0 && skip(is_output ? "-}}" : "-%}")) return true;
      if (braces == 0 && skip(is_output ? "}}" : "%}")) return false;
      braces += (rest_[0] == '{' ? 1 : 0) - (rest_[0] == '}' ? 1 : 0);
      tag.lexemes.push_back(read_lexeme());
    }
  }

  Lexeme read_lexeme() {
    using enum Lexeme::Type;
    if (rest_[0] == '"' || rest_[0] == '\'') return {kString, read_string()};
    if (const auto digits = take_all_of(kDigits); !digits.empty())
      return {kNumber, std::string(digits)};
    if (const auto word = take_all_of(kWordCharacters); !word.empty())
      return {kWord, std::string(word)};
    const bool compares = rest_.size() > 1 && rest_[1] == '=' &&
                          std::string_view("=!<>").find(rest_[0]) != std::string_view::npos;
    return {kSign, std::string(take(compares ? 2 : 1))};
  }

  std::string read_string() {
    const std::string_view quote = take(1);
    std::string text;
    while (!skip(quote)) {
      if (rest_.empty()) refuse("a string is not closed");
      if (skip("\\")) {
        read_escape(text);
      } else {
        text += take(1);
      }
    }
    return text;
  }

  void read_escape(std::string& text) {
    constexpr std::string_view kNames = "ntr\\'\"";
    constexpr std::string_view kMeanings = "\n\t\r\\'\"";
    const std::string_view name = take(1);
    if (name == "u" || name == "x") {
      const std::string_view digits = take(name == "u" ? 4 : 2);
      unsigned code = 0;
      if (std::from_chars(digits.begin(), digits.end(), code, 16).ptr != digits.end())
        refuse("an escape lacks its digits");
      append_utf8(text, code);
    } else if (const std::size_t known = kNames.find(name); known != std::string_view::npos) {
      text += kMeanings[known];
    } else if (name != "\n") {
      (text += '\\') += name;
    }
  }

  std::string_view rest_;
  std::size_t line_ = 1;
  std::vector<Tag> tags_;
};

}  // namespace

std::vector<Tag> split_into_tags(std::string_view source) { return Lexer(source).run(); }

}  // namespace cled::lab::jinja
