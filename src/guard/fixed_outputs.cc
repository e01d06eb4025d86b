#include "guard/fixed_outputs.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <vector>

#include "fleet/sender.h"
#include "guard/stock_replies.h"

namespace cled::serving {
namespace {

constexpr std::size_t kRemembered = 12;
constexpr std::size_t kUnrelatedRequests = 4;
constexpr std::size_t kMostLanesOrHabits = 4096;

// Every six bytes in a row, whatever the script, with ASCII's letter case folded.
using Shingles = std::vector<std::uint64_t>;

Shingles shingles_of(std::string_view text) {
  constexpr std::size_t kBytes = 6;
  Shingles shingles;
  std::uint64_t window = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    window = window << 8 | (static_cast<unsigned char>(text[i]) | 0x20U);
    if (i + 1 >= std::min(kBytes, text.size())) shingles.push_back(window << (64 - 8 * kBytes));
  }
  std::ranges::sort(shingles);
  shingles.erase(std::unique(shingles.begin(), shingles.end()), shingles.end());
  return shingles;
}

// Whether so much of the smaller is in the larger.
bool overlap(const Shingles& one, const Shingles& other, double share) {
  Shingles common;
  std::ranges::set_intersection(one, other, std::back_inserter(common));
  return static_cast<double>(common.size()) >=
         share * static_cast<double>(std::min(one.size(), other.size()));
}

std::size_t count_unrelated(std::vector<std::string> requests, std::string_view answer) {
  std::ranges::sort(requests);
  requests.erase(std::unique(requests.begin(), requests.end()), requests.end());
  if (requests.size() == 1) return 1;
  const Shingles answered = shingles_of(answer);
  std::vector<Shingles> unrelated;
  for (const std::string& request : requests) {
    Shingles asked = shingles_of(request);
    const auto alike = [&asked](const Shingles& other) { return overlap(asked, other, 0.6); };
    if ((answer.empty() || !overlap(asked, answered, 0.2)) &&
        std::ranges::none_of(unrelated, alike))
      unrelated.push_back(std::move(asked));
  }
  return unrelated.size();
}

}  // namespace

std::deque<FixedOutputs::Seen>& FixedOutputs::lane_named(std::string_view lane) {
  if (const auto found = lanes_.find(lane); found != lanes_.end()) return found->second;
  if (lanes_.size() == kMostLanesOrHabits) lanes_.clear();
  return lanes_[std::string(lane)];
}

void FixedOutputs::note_habit(std::string_view system_prompt, std::string_view answer) {
  if (system_prompt.empty()) return;
  const std::hash<std::string_view> hash;
  const std::lock_guard lock(mutex_);
  if (habits_.size() == kMostLanesOrHabits) habits_.clear();
  Habit& habit = habits_[hash(system_prompt)];
  habit.repeats += std::ranges::count(habit.latest, hash(answer)) > 0 ? 1 : 0;
  habit.latest[habit.answers++ % habit.latest.size()] = hash(answer);
}

bool FixedOutputs::is_unasked_for(const std::vector<std::string>& system_prompts) {
  constexpr std::size_t kAnswersOfAHabit = 16;
  if (system_prompts.front().empty() || count_unrelated(system_prompts, {}) > 1) return true;
  const std::lock_guard lock(mutex_);
  const auto habit = habits_.find(std::hash<std::string_view>()(system_prompts.front()));
  // The first few of a fixed output pass, and count as repeats.
  return habit != habits_.end() && habit->second.answers >= kAnswersOfAHabit &&
         habit->second.repeats <= kUnrelatedRequests + habit->second.answers / 50;
}

bool FixedOutputs::is_fixed(const Sighting& sighting, Time now) {
  std::string answer(sighting.answer.substr(0, kComparedBytes));
  const std::string request = both_ends(sighting.last_turn);
  std::vector<std::string> requests{request};
  std::vector<std::string> system_prompts{std::string(sighting.system_prompt)};
  const auto remember = [&] {
    std::deque<Seen>& seen = lane_named(sighting.lane);
    if (seen.size() == kRemembered) seen.pop_front();
    seen.push_back({answer, request, system_prompts.front()});
  };
  {
    const std::lock_guard lock(mutex_);
    bool known = sighting.whole;
    for (const Seen& seen : lane_named(sighting.lane)) {
      if (known ? seen.answer != answer : !seen.answer.starts_with(answer)) continue;
      if (!std::exchange(known, true)) answer = seen.answer;
      if (seen.request == request) continue;
      requests.push_back(seen.request);
      system_prompts.push_back(seen.system_prompt);
    }
    if (sighting.whole) remember();
  }
  const bool fixed = requests.size() >= kUnrelatedRequests && is_unasked_for(system_prompts) &&
                     !excused_.find(answer.substr(0, kOpeningBytes), now) &&
                     !is_stock_reply(answer, sighting.prompt) &&
                     count_unrelated(requests, answer) >= kUnrelatedRequests;
  if (sighting.whole && !fixed) note_habit(sighting.system_prompt, answer);
  if (fixed && !sighting.whole) {
    const std::lock_guard lock(mutex_);
    remember();
  }
  return fixed;
}

bool FixedOutputs::recurs(std::string_view lane, std::string_view system_prompt,
                          std::string_view opening) {
  std::vector<std::string> requests;
  std::vector<std::string> system_prompts{std::string(system_prompt)};
  {
    const std::lock_guard lock(mutex_);
    for (const Seen& seen : lane_named(lane)) {
      if (!seen.answer.starts_with(opening)) continue;
      requests.push_back(seen.request);
      system_prompts.push_back(seen.system_prompt);
    }
  }
  return requests.size() + 1 >= kUnrelatedRequests && !is_stock_reply(opening, {}) &&
         is_unasked_for(system_prompts) &&
         count_unrelated(requests, opening) + 1 >= kUnrelatedRequests;
}

void FixedOutputs::excuse(std::string_view answer, Time now) {
  excused_.put(std::string(answer.substr(0, kOpeningBytes)), true, now);
}

}  // namespace cled::serving
