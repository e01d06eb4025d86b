#include "detector/window_reasons.h"

#include <algorithm>
#include <optional>
#include <string_view>

namespace cled::detail {
namespace {

using features::Clue;
using features::kWindowBytes;
using features::Level;
using features::Rate;
using features::Span;
using features::Window;

constexpr std::size_t kMaxReasons = 16;

struct Finding {
  std::string_view kind;
  Span span;
};

// The plainest evidence that ends after byte `since`.
std::optional<Finding> plain_damage(const Window& window, std::size_t since) {
  const features::Signals& signals = window.signals;
  const auto fresh = [&](Clue clue) { return window.clue(clue).end > since; };
  if (fresh(Clue::kLeakedToken)) return Finding{"leaked_tokens", window.clue(Clue::kLeakedToken)};
  if (const auto run = static_cast<std::size_t>(signals[Level::space_run]); run >= 24)
    return Finding{"white_space",
                   {window.span.end - std::min(run, window.span.end), window.span.end}};
  if (fresh(Clue::kEncoding)) return Finding{"broken_encoding", window.clue(Clue::kEncoding)};
  if (signals[Level::loop_copies] >= 1.8F) return Finding{"repetition", window.loop};
  if (fresh(Clue::kJson)) return Finding{"broken_json", window.clue(Clue::kJson)};
  if (signals.near(Rate::close_pair_repeats) >= 0.3F) return Finding{"repetition", window.recent};
  if (fresh(Clue::kForeign)) return Finding{"foreign_script", window.clue(Clue::kForeign)};
  if (fresh(Clue::kDoubled)) return Finding{"repetition", window.clue(Clue::kDoubled)};
  if (fresh(Clue::kMisspelt)) return Finding{"malformed_words", window.clue(Clue::kMisspelt)};
  if (signals.near(Rate::mixed_marks) >= 0.35F) return Finding{"symbol_noise", window.recent};
  if (signals.near(Rate::phrase_repeats) >= 0.6F) return Finding{"repetition", window.recent};
  if (signals.near(Rate::known_pairs) < 0.5F && signals.near(Rate::words) > 0.5F)
    return Finding{"incoherent", window.recent};
  return std::nullopt;
}

std::optional<Finding> wrong_as_a_whole(const Window& window) {
  const features::Signals& signals = window.signals;
  const Span whole{0, window.span.end};
  if (signals[Level::first_piece] < 0) return Finding{"empty", whole};
  if (const float bytes = signals[Level::bytes_per_token]; bytes >= 0 && bytes < 1)
    return Finding{"hidden_tokens", whole};
  if (signals[Level::json_state] == static_cast<float>(features::JsonSyntax::State::kOpen))
    return Finding{"broken_json", whole};
  return std::nullopt;
}

Finding last_resort(const Window& window, bool last) {
  const float shared = window.signals.far(Rate::prompt_words);
  const Span whole{0, window.span.end};
  const bool same_language = window.signals[Level::prompt_language] > 0.1F;
  if (shared >= 0 && shared < 0.2F && same_language) return {"unrelated", whole};
  return {"unusual_text", last && whole.end < 8 * kWindowBytes ? whole : window.recent};
}

}  // namespace

void add_reason(const Window& window, bool last, std::vector<Reason>& reasons) {
  std::optional<Finding> found = last ? wrong_as_a_whole(window) : std::nullopt;
  if (!found) found = plain_damage(window, window.recent.start);
  // Rates fade slowly, so windows stay flagged for a while after the damage has ended.
  if (!found && !reasons.empty()) return;
  if (!found)
    found = plain_damage(window,
                         last ? 0 : window.span.end - std::min(window.span.end, 8 * kWindowBytes));
  if (!found) found = last_resort(window, last);

  const auto [kind, span] = *found;
  const auto joins = [&, kind = kind, start = span.start](const Reason& reason) {
    return reason.kind == kind &&
           (start <= reason.end + kWindowBytes || reasons.size() == kMaxReasons);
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
