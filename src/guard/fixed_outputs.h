#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "fleet/recent.h"

namespace cled::serving {

// Notices one answer coming back for unrelated prompts, which can be perfectly fluent.
// A system prompt may well ask for one answer, so under one that answer counts only if it comes
// under an unrelated one too, or if that one's answers used to vary. Thread-safe.
class FixedOutputs {
 public:
  static constexpr std::size_t kComparedBytes = 512;
  // So much of an unfinished answer is enough to know it again.
  static constexpr std::size_t kOpeningBytes = 128;

  struct Sighting {
    std::string_view lane;  // An upstream and a model.
    std::string_view prompt;
    std::string_view system_prompt;
    std::string_view last_turn;
    std::string_view answer;
    bool whole;
  };

  // Remembers a whole answer, or an opening that it takes for a fixed output.
  bool is_fixed(const Sighting& sighting, Time now);

  // Whether enough recent answers began so that this one may turn out to be a fixed output.
  bool recurs(std::string_view lane, std::string_view system_prompt, std::string_view opening);

  // Another machine gave the same answer, so it is the model's stock reply.
  void excuse(std::string_view answer, Time now);

 private:
  struct Seen {
    std::string answer;
    std::string request;
    std::string system_prompt;
  };

  // Of the answers under one system prompt.
  struct Habit {
    std::size_t answers = 0;
    std::size_t repeats = 0;
    std::array<std::size_t, 12> latest{};  // Hashes.
  };

  std::deque<Seen>& lane_named(std::string_view lane);
  void note_habit(std::string_view system_prompt, std::string_view answer);
  // The first system prompt is that of the answer in question.
  bool is_unasked_for(const std::vector<std::string>& system_prompts);

  std::mutex mutex_;
  std::map<std::string, std::deque<Seen>, std::less<>> lanes_;
  std::unordered_map<std::size_t, Habit> habits_;
  Recent<bool> excused_{std::chrono::hours(24)};
};

}  // namespace cled::serving
