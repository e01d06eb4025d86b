#include "training/windows.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/random.h"
#include "features/scanner.h"
#include "forest/boost.h"

namespace cled::training {
namespace {

using features::Level;
using features::Rate;
using features::Window;

// Where the damage is known to begin, an alarm is wanted in a window that starts within so many
// bytes.
constexpr std::size_t kEarlyBytes = 48;
// Longer texts are read once, since they have windows enough.
constexpr std::size_t kMaxBytesReadTwice = 400;
constexpr std::size_t kTextsForBins = 8000;

// A text with some of its context.
struct Reading {
  const Example* example;
  bool corrupted;
  bool with_prompt;
  bool with_ending;
};

std::vector<Reading> readings_of(const Dataset& dataset, std::span<const std::size_t> rows,
                                 Random random) {
  std::vector<Reading> readings;
  for (const std::size_t row : rows) {
    const Example& example = dataset.examples[row];
    const bool corrupted = dataset.samples.corrupted[row] != 0;
    if (example.needs_context) {
      readings.push_back({&example, corrupted, true, true});
      continue;
    }
    const bool twice = example.text.size() <= kMaxBytesReadTwice;
    const bool with_prompt = twice || random.below(3) > 0;
    if (with_prompt) readings.push_back({&example, corrupted, true, random.below(3) == 0});
    // One threshold serves every context. Were the trees as bold without a prompt, that case
    // would set it, and part of the budget would go unspent with one.
    const bool left_out = corrupted && !example.prompt.empty() && random.below(3) == 0;
    if ((twice || !with_prompt) && !left_out)
      readings.push_back({&example, corrupted, false, random.below(4) == 0});
  }
  return readings;
}

// Calls visit(window, whether it is the last).
void scan(const Reading& reading, std::function<void(const Window&, bool)> visit) {
  struct Listener final : features::WindowListener {
    void on_window(const Window& window) override { visit(window, false); }
    std::function<void(const Window&, bool)> visit;
  } listener;
  listener.visit = std::move(visit);
  const Example& example = *reading.example;
  features::Scanner scanner(reading.with_prompt ? example.prompt : std::string_view());
  scanner.feed(example.text, listener);
  listener.visit(scanner.finish(reading.with_ending ? example.ending : Ending(), listener), true);
}

forest::Bins bins_for(std::span<const Reading> readings, Random random) {
  constexpr std::size_t kWindowsPerText = 4;
  std::vector<float> sample;
  for (std::size_t i = 0; i < readings.size(); i += 1 + readings.size() / kTextsForBins) {
    const std::size_t windows = readings[i].example->text.size() / features::kWindowBytes + 1;
    scan(readings[i], [&](const Window& window, bool last) {
      if (last || random.below(windows) < kWindowsPerText)
        sample.insert(sample.end(), window.signals.begin(), window.signals.end());
    });
  }
  return {sample, features::kSignalCount};
}

// What is known beforehand keeps the trees sensible on text unlike any that they saw.
std::vector<std::int8_t> directions() {
  using enum Rate;
  using enum Level;
  std::vector<std::int8_t> ways(features::kSignalCount);
  for (std::size_t scale = 0; scale < features::kScales.size(); ++scale) {
    for (const Rate rate :
         {broken, mojibake, leaked_tokens, foreign_entries, glued_scripts, bracket_errors,
          doubled_words, odd_word_pairs, pair_surprise, misspelling, long_words,
          close_phrase_repeats, language_switches, misfit_repeats, fragment_repeats, stammers,
          stray_capitals, joined_words, kin_surprise})
      ways[features::index_of(rate, scale)] = 1;
  }
  for (const Level level : {loop_bytes, loop_copies, most_loop_copies, longest_loop, space_run,
                            worst_pair, worst_pair_so_far, worst_spelling, unpunctuated_run,
                            scripts, unprompted_streak, bare_foreign, worst_kin, worst_kin_so_far})
    ways[features::index_of(level)] = 1;
  return ways;
}

}  // namespace

detail::Windowed fit_windows(const Dataset& dataset, std::span<const std::size_t> rows,
                             const WindowSettings& settings, std::uint64_t seed,
                             const Progress& progress) {
  const std::vector<Reading> readings = readings_of(dataset, rows, Random(seed, 0));
  const forest::Bins bins = bins_for(readings, Random(seed, 1));
  std::vector<forest::Bag> running(readings.size());
  std::vector<forest::Bag> closing(readings.size());
  tbb::parallel_for(std::size_t{0}, readings.size(), [&](std::size_t i) {
    const Reading& reading = readings[i];
    const auto onset = reading.corrupted ? reading.example->onset : std::nullopt;
    running[i].corrupted = closing[i].corrupted = reading.corrupted;
    scan(reading, [&](const Window& window, bool last) {
      if (!last && window.span.end <= onset.value_or(0)) return;
      bins.append(window.signals, (last ? closing : running)[i].binned);
      if (!last && onset && window.span.start < *onset + kEarlyBytes) ++running[i].early_rows;
    });
    running[i].binned.shrink_to_fit();
  });
  std::erase_if(running, [](const forest::Bag& bag) { return bag.binned.empty(); });

  constexpr std::size_t kStage = forest::Boosted::kStage;
  const forest::BoostSettings for_running{.stages = settings.running_trees / kStage,
                                          .depth = settings.depth,
                                          .learning_rate = 0.2F,
                                          .floor = -5.5F,
                                          .directions = directions()};
  const forest::BoostSettings for_closing{.stages = settings.closing_trees / kStage,
                                          .depth = settings.depth,
                                          .learning_rate = 0.13F,
                                          .floor = -6,
                                          .directions = directions()};
  std::size_t stages = 0;
  const auto grown = [&] {
    progress("boosting trees", ++stages * kStage,
             (for_running.stages + for_closing.stages) * kStage);
  };
  return {forest::boost(running, bins, for_running, seed, grown),
          forest::boost(closing, bins, for_closing, seed, grown)};
}

}  // namespace cled::training
