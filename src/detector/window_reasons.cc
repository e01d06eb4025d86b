#include "detector/window_reasons.h"

#include <algorithm>

#include "features/json_syntax.h"
#include "features/marks.h"
#include "text/json_strings.h"

namespace cled::detail {
namespace {

using features::Clue;
using features::kWindowBytes;
using features::Span;
using features::Window;

constexpr std::size_t kMaxReasons = 16;
constexpr std::size_t kLookBackBytes = 8 * kWindowBytes;

// The plainest evidence that ends after byte `since`.
std::optional<WindowReason> plain_damage(const Window& window, std::size_t since,
                                         bool of_format_2) {
  const features::Signals& signals = window.signals;
  const auto fresh = [&](Clue clue) {
    return window.clue(clue).end > since && !(of_format_2 && clue >= Clue::kMarkup);
  };
  const auto at = [&](std::string_view kind, Clue clue) {
    return WindowReason{kind, window.clue(clue)};
  };
  if (fresh(Clue::kLeakedToken)) return at("leaked_tokens", Clue::kLeakedToken);
  if (fresh(Clue::kMarkup)) return at("leaked_markup", Clue::kMarkup);
  if (const auto run = static_cast<std::size_t>(signals["space_run"]); run >= 24)
    return WindowReason{"white_space",
                        {window.span.end - std::min(run, window.span.end), window.span.end}};
  if (fresh(Clue::kEncoding)) return at("broken_encoding", Clue::kEncoding);
  if (signals["loop_copies"] >= 1.8F) return WindowReason{"repetition", window.loop};
  if (fresh(Clue::kEscape)) return at("broken_encoding", Clue::kEscape);
  if (fresh(Clue::kTurn)) return at("invented_turn", Clue::kTurn);
  if (fresh(Clue::kJson)) return at("broken_json", Clue::kJson);
  if (signals.near("close_pair_repeats") >= 0.3F) return WindowReason{"repetition", window.recent};
  if (fresh(Clue::kForeign)) return at("foreign_script", Clue::kForeign);
  if (fresh(Clue::kDoubled)) return at("repetition", Clue::kDoubled);
  if (fresh(Clue::kEchoedPhrase)) return at("repetition", Clue::kEchoedPhrase);
  if (fresh(Clue::kMisspelt)) return at("malformed_words", Clue::kMisspelt);
  if (signals.near("mixed_marks") >= 0.35F) return WindowReason{"symbol_noise", window.recent};
  if (signals.near("phrase_repeats") >= 0.6F || (!of_format_2 && signals["repeated_run"] >= 3))
    return WindowReason{"repetition", window.recent};
  if (signals.near("known_pairs") < 0.5F && signals.near("words") > 0.5F)
    return WindowReason{"incoherent", window.recent};
  return std::nullopt;
}

bool ended_by_a_limit(const features::Signals& signals) {
  return signals["finish_reason"] == static_cast<float>(FinishReason::kLength);
}

std::optional<WindowReason> wrong_as_a_whole(const Window& window, bool of_format_2) {
  using Outcome = text::JsonStrings::Outcome;
  const features::Signals& signals = window.signals;
  const Span whole{0, window.span.end};
  const auto json = static_cast<Outcome>(signals["json_outcome"]);
  if (json > Outcome::kOpen || (json == Outcome::kOpen && !ended_by_a_limit(signals)))
    return WindowReason{"broken_json", whole};
  if (signals["first_piece"] < 0) return WindowReason{"empty", whole};
  if (const float bytes = signals["bytes_per_token"]; bytes >= 0 && bytes < 1)
    return WindowReason{"hidden_tokens", whole};
  if (signals["json_state"] == static_cast<float>(features::JsonSyntax::State::kOpen))
    return WindowReason{"broken_json", whole};
  if (!of_format_2 && signals.far("prompt_pairs") >= 0.75F && signals["prompt_covered"] >= 0.6F)
    return WindowReason{"echo", whole};
  return std::nullopt;
}

bool stops_dead(const features::Signals& signals) {
  const auto mark = static_cast<features::LastMark>(signals["last_mark"]);
  const bool unfinished = mark >= features::LastMark::kPause ||
                          (mark == features::LastMark::kNone && signals["words_so_far"] >= 3);
  return unfinished && !ended_by_a_limit(signals);
}

WindowReason last_resort(const Window& window, Occasion occasion) {
  const features::Signals& signals = window.signals;
  const float shared = signals.far("prompt_words");
  const Span whole{0, window.span.end};
  if (!occasion.of_format_2 && occasion.last && stops_dead(signals))
    return {"cut_off", window.recent};
  const bool comparable =
      signals["prompt_language"] > 0.1F && (occasion.of_format_2 || signals["topic_words"] >= 4);
  if (shared >= 0 && shared < 0.2F && comparable) return {"unrelated", whole};
  return {"unusual_text", occasion.last && whole.end < kLookBackBytes ? whole : window.recent};
}

}  // namespace

std::optional<WindowReason> reason_in(const Window& window, Occasion occasion) {
  auto found = occasion.last ? wrong_as_a_whole(window, occasion.of_format_2) : std::nullopt;
  if (!found) found = plain_damage(window, window.recent.start, occasion.of_format_2);
  // Rates fade slowly, so windows stay flagged for a while after the damage has ended.
  if (found || occasion.has_reason) return found;
  const std::size_t since =
      occasion.last ? 0 : window.span.end - std::min(window.span.end, kLookBackBytes);
  found = plain_damage(window, since, occasion.of_format_2);
  return found ? found : last_resort(window, occasion);
}

void add_reason(std::string_view kind, Span span, std::vector<Reason>& reasons) {
  const auto joins = [&](const Reason& reason) {
    return reason.kind == kind &&
           (span.start <= reason.end + kWindowBytes || reasons.size() == kMaxReasons);
  };
  if (const auto same = std::find_if(reasons.rbegin(), reasons.rend(), joins);
      same != reasons.rend()) {
    same->start = std::min(same->start, span.start);
    same->end = std::max(same->end, span.end);
  } else if (reasons.size() < kMaxReasons) {
    reasons.push_back({std::string(kind), span.start, span.end});
  }
}

}  // namespace cled::detail
