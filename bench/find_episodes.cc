// The search of `cled report` by itself, so that bench/logs.py can deal the same verdicts out many
// times. Reads "replica flagged score prompt" for each answer, and prints "replica first" for each
// finding, where a whole model is replica -1.

#include <cstdio>

#include "report/episodes.h"

int main() try {
  using namespace cled::report;
  constexpr int kFirstName = kTooMany + 1;
  Timeline timeline;
  Fleet fleet;
  FrequentPrompts prompts;
  Entry entry{.texts = 1};
  while (std::scanf("%hu %hu %f %u", &entry.replica, &entry.kind, &entry.score, &entry.prompt) ==
         4) {
    ++entry.row;
    entry.replica += kFirstName;
    fleet[entry.model].insert(entry.replica);
    prompts.add(entry);
    timeline.add(entry);
  }
  timeline.close();
  for (const Episode& episode : find_episodes(timeline, fleet, prompts, 0.005))
    std::printf("%d %ld\n", episode.replica ? *episode.replica - kFirstName : -1, episode.first);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
