#include "lab/runtime/tokenizer/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include "cled/error.h"

namespace cled::lab {
namespace {

PCRE2_SPTR bytes(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

auto match_data(const pcre2_code* code) {
  return std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)>(
      pcre2_match_data_create_from_pattern(code, nullptr), pcre2_match_data_free);
}

bool found(int status) {
  if (status < 0 && status != PCRE2_ERROR_NOMATCH)
    throw Error(fmt::format("a pattern failed with PCRE2's error {}", status));
  return status >= 0;
}

}  // namespace

Regex::Regex(std::string_view pattern) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(
      pcre2_compile(bytes(pattern), pattern.size(), PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF,
                    &error, &offset, nullptr),
      pcre2_code_free);
  if (!code_) throw Error(fmt::format("the pattern {:.80} is invalid at byte {}", pattern, offset));
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
}

bool Regex::matches(std::string_view text) const {
  return found(pcre2_match(code_.get(), bytes(text), text.size(), 0, 0,
                           match_data(code_.get()).get(), nullptr));
}

std::string Regex::replace(std::string_view text, std::string_view with) const {
  std::string result(text.size() + 1, '\0');
  for (;;) {
    PCRE2_SIZE size = result.size();
    const int status = pcre2_substitute(
        code_.get(), bytes(text), text.size(), 0,
        PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_OVERFLOW_LENGTH | PCRE2_SUBSTITUTE_UNSET_EMPTY,
        nullptr, nullptr, bytes(with), with.size(), reinterpret_cast<PCRE2_UCHAR*>(result.data()),
        &size);
    const bool fitted = status != PCRE2_ERROR_NOMEMORY && found(status);
    result.resize(size);
    if (fitted) return result;
  }
}

void Regex::split(std::string_view text, const std::function<void(std::string_view)>& visit) const {
  const auto data = match_data(code_.get());
  const PCRE2_SIZE* span = pcre2_get_ovector_pointer(data.get());
  std::size_t at = 0;
  while (at < text.size() && found(pcre2_match(code_.get(), bytes(text), text.size(), at,
                                               PCRE2_NOTEMPTY, data.get(), nullptr))) {
    if (span[0] > at) visit(text.substr(at, span[0] - at));
    visit(text.substr(span[0], span[1] - span[0]));
    at = span[1];
  }
  if (at < text.size()) visit(text.substr(at));
}

std::string_view trimmed(std::string_view text) {
  static const Regex spaces(R"((?:(?!\x{180e})[\s\x1c-\x1f])++)");
  std::size_t first = 0;
  std::size_t end = text.size();
  std::size_t at = 0;
  spaces.split(text, [&](std::string_view part) {
    const bool is_margin = (at == 0 || at + part.size() == text.size()) && spaces.matches(part);
    if (is_margin && at == 0) first = part.size();
    if (is_margin && at > 0) end = at;
    at += part.size();
  });
  return text.substr(first, end - first);
}

}  // namespace cled::lab
