#include "rules/rules.h"

#include <utility>

#include "base/utf8.h"
#include "rules/exact_loop.h"

namespace cled::rules {
namespace {

using Outcome = text::JsonStrings::Outcome;

constexpr std::size_t kLeastWhiteSpace = 1024;
// A healthy answer may give a long list or a file a second time.
constexpr std::size_t kLeastCopies = 3;

// Spaces of any width, none included.
bool is_blank(std::string_view text) {
  constexpr std::u32string_view kSpaces =
      U" \t\n\v\f\r\u00A0\u2028\u2029\u202F\u205F\u2060\u3000\uFEFF";
  for (std::size_t at = 0; at < text.size();) {
    const auto [code, size] = decode_utf8(text, at);
    if ((code < 0x2000 || code > 0x200F) && kSpaces.find(code) == std::u32string_view::npos)
      return false;
    at += size;
  }
  return true;
}

}  // namespace

void Rules::feed(std::string_view part) {
  const std::size_t visible = part.find_last_not_of(" \n\t\r");
  if (visible != std::string_view::npos) visible_end_ = tail_.bytes() + visible + 1;
  tail_.append(part);
}

std::optional<Finding> Rules::look(const text::JsonStrings& json) {
  const std::size_t end = tail_.bytes();
  if (rules_[kWhiteSpace] && end - visible_end_ >= kLeastWhiteSpace)
    return Finding{"white_space", visible_end_};
  if (rules_[kLoop]) {
    const ExactLoop loop = exact_loop_at_end(tail_.view(), period_);
    if (std::exchange(period_, loop.period) != loop.period) loop_start_ = end - loop.bytes;
    if (period_ != 0 && end - loop_start_ >= kLeastCopies * period_)
      return Finding{"repetition", loop_start_};
  }
  if (rules_[kNothingNew] && novelty_.stale_bytes() > 0)
    return Finding{"repetition", end - end % kStepBytes - novelty_.stale_bytes()};
  const Outcome outcome = json.outcome();
  if (rules_[kNotJson] && channel_ == Channel::kArguments && outcome != Outcome::kNone &&
      outcome != Outcome::kClosed && outcome != Outcome::kOpen) {
    return Finding{"broken_json", json.stopped_at()};
  }
  return std::nullopt;
}

std::optional<Finding> Rules::step(const text::JsonStrings& json) {
  novelty_.add_block(tail_.view().substr(tail_.view().size() - kStepBytes));
  return look(json);
}

std::optional<Finding> Rules::finish(const text::JsonStrings& json, const Ending& ending) {
  if (rules_[kBlank] &&
      (visible_end_ == 0 || (tail_.bytes() == tail_.view().size() && is_blank(tail_.view()))))
    return Finding{"empty", 0};
  if (const auto found = look(json)) return found;
  // Arguments that a limit cut short are no sign of a fault.
  if (rules_[kNotJson] && channel_ == Channel::kArguments && json.outcome() == Outcome::kOpen &&
      ending.finish_reason != FinishReason::kLength) {
    return Finding{"broken_json", 0};
  }
  return std::nullopt;
}

}  // namespace cled::rules
