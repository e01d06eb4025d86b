#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// The features of a window. Detector files save their names, so a new definition needs a new name.
namespace cled::features {

// clang-format off
// Each is counted along the text, and becomes a rate at each of kScales. They are computed four at a
// time, so each list has a multiple of four.
#define CLED_RATES_PER_BYTE(X) \
  X(letters) X(capitals) X(digits) X(spaces) X(newlines) X(prose_marks) X(code_marks) \
  X(wide_marks) X(wide_letters) X(long_words) X(in_code) X(pieces) X(broken) X(mojibake) \
  X(leaked_tokens) X(quoted_artifacts) X(foreign_letters) X(foreign_entries) X(script_switches) \
  X(glued_scripts) X(bracket_errors) X(fragment_repeats) X(wide_gaps) X(stammers)
#define CLED_RATES_PER_PIECE(X) \
  X(words) X(piece_repeats) X(pair_repeats) X(close_pair_repeats) X(phrase_repeats) \
  X(close_phrase_repeats) X(known_pairs) X(pair_affinity) X(pair_surprise) X(mixed_marks) \
  X(loose_marks) X(sentence_ends) X(prompt_pairs) X(new_pairs) X(kin_affinity) X(kin_surprise)
#define CLED_RATES_PER_WORD(X) \
  X(unknown_words) X(common_words) X(word_frequency) X(single_letters) X(capitalised) \
  X(inner_capitals) X(misspelling) X(doubled_words) X(language_switches) X(small_starts) \
  X(odd_word_pairs) X(strange_words) X(joined_words) X(stray_capitals) X(content_words) \
  X(glued_words)
#define CLED_RATES_PER_CONTENT_WORD(X) \
  X(content_repeats) X(misfit_repeats) X(prompt_words) X(unprompted_repeats)

// Each is read as it stands at the end of a window.
#define CLED_LEVELS(X) \
  X(bytes_so_far) X(words_so_far) X(script_group) X(scripts) X(bare_foreign) X(loop_bytes) X(loop_period) \
  X(loop_copies) X(most_loop_copies) X(longest_loop) X(word_run) X(blob) X(streak) \
  X(unprompted_streak) X(longest_word) X(space_run) X(unpunctuated_run) X(line_bytes) \
  X(worst_pair) X(worst_pair_so_far) X(worst_kin) X(worst_kin_so_far) X(worst_spelling) \
  X(bracket_depth) X(open_quote) X(json_state) X(tool_call) X(first_piece) X(first_pair) \
  X(last_piece) X(last_pair) X(last_surprise) X(prompt_bytes) X(length_ratio) X(word_ratio) \
  X(prompt_end) X(prompt_covered) X(prompt_script) X(prompt_language) X(prompt_repeats) \
  X(asks_repetition) X(copies_to_count) X(asks_oddity) X(asks_language) X(prompt_artifacts) \
  X(unprompted_run) X(new_names) X(new_numbers) X(bytes_per_token) X(finish_reason)

#define CLED_ENUMERATOR(name) name,
enum class Rate : std::size_t {
  CLED_RATES_PER_BYTE(CLED_ENUMERATOR) CLED_RATES_PER_PIECE(CLED_ENUMERATOR)
  CLED_RATES_PER_WORD(CLED_ENUMERATOR) CLED_RATES_PER_CONTENT_WORD(CLED_ENUMERATOR) kRates
};
enum class Level : std::size_t { CLED_LEVELS(CLED_ENUMERATOR) kLevels };
#undef CLED_ENUMERATOR
// clang-format on

// A window ends with the first piece that makes it this long.
inline constexpr std::size_t kWindowBytes = 64;

// Counts fade, so a rate covers about the last kWindowBytes / (1 - kept) bytes.
struct Scale {
  std::string_view name;
  float kept;
};
inline constexpr std::array kScales = {Scale{"near", 0.3F}, Scale{"mid", 0.75F},
                                       Scale{"far", 0.96F}};

inline constexpr std::size_t kRateCount = static_cast<std::size_t>(Rate::kRates);
inline constexpr std::size_t kSignalCount =
    kScales.size() * kRateCount + static_cast<std::size_t>(Level::kLevels);

static_assert(kSignalCount <= 256, "trees name a feature in one byte");

// The value of whatever needs context that was not given.
inline constexpr float kAbsent = -1;

constexpr std::size_t index_of(Rate rate, std::size_t scale = 0) {
  return scale * kRateCount + static_cast<std::size_t>(rate);
}
constexpr std::size_t index_of(Level level) {
  return kScales.size() * kRateCount + static_cast<std::size_t>(level);
}

struct Signals : std::array<float, kSignalCount> {
  using array::operator[];
  float& operator[](Level level) { return (*this)[index_of(level)]; }
  float operator[](Level level) const { return (*this)[index_of(level)]; }
  [[nodiscard]] float near(Rate rate) const { return (*this)[index_of(rate)]; }
  [[nodiscard]] float far(Rate rate) const { return (*this)[index_of(rate, kScales.size() - 1)]; }
};

const std::array<std::string, kSignalCount>& signal_names();
std::optional<std::size_t> signal_index(std::string_view name);

}  // namespace cled::features
