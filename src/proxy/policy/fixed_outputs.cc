#include "proxy/policy/fixed_outputs.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <vector>

#include "proxy/policy/stock_replies.h"

namespace cled::proxy {
namespace {

constexpr std::size_t kRemembered = 12;
constexpr std::size_t kUnrelatedRequests = 4;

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

// A template may stand before the part that differs, or after it.
std::string both_ends(std::string_view text) {
  constexpr std::size_t kEnd = FixedOutputs::kComparedBytes;
  if (text.size() <= 2 * kEnd) return std::string(text);
  return std::string(text.substr(0, kEnd)).append(text.substr(text.size() - kEnd));
}

std::size_t count_unrelated(const std::vector<std::string>& requests, std::string_view answer) {
  const Shingles answered = shingles_of(answer);
  std::vector<Shingles> unrelated;
  for (const std::string& request : requests) {
    Shingles asked = shingles_of(request);
    const auto alike = [&asked](const Shingles& other) { return overlap(asked, other, 0.6); };
    if (!overlap(asked, answered, 0.2) && std::ranges::none_of(unrelated, alike))
      unrelated.push_back(std::move(asked));
  }
  return unrelated.size();
}

}  // namespace

bool FixedOutputs::is_fixed(const Sighting& sighting) {
  std::string answer(sighting.answer.substr(0, kComparedBytes));
  std::vector<std::string> requests{both_ends(sighting.last_turn)};
  const auto remember = [&] {
    std::deque<Seen>& seen = lanes_[std::string(sighting.lane)];
    if (seen.size() == kRemembered) seen.pop_front();
    seen.push_back({answer, requests.front()});
  };
  {
    const std::lock_guard lock(mutex_);
    bool known = sighting.whole;
    for (const Seen& seen : lanes_[std::string(sighting.lane)]) {
      if (known ? seen.answer != answer : !seen.answer.starts_with(answer)) continue;
      known = true;
      answer = seen.answer;
      requests.push_back(seen.request);
    }
    if (sighting.whole) remember();
  }
  const bool fixed = requests.size() >= kUnrelatedRequests &&
                     !is_stock_reply(answer, sighting.prompt) &&
                     !excused_.find(answer.substr(0, kOpeningBytes)) &&
                     count_unrelated(requests, answer) >= kUnrelatedRequests;
  if (fixed && !sighting.whole) {
    const std::lock_guard lock(mutex_);
    remember();
  }
  return fixed;
}

bool FixedOutputs::recurs(std::string_view lane, std::string_view opening) {
  std::vector<std::string> requests;
  {
    const std::lock_guard lock(mutex_);
    for (const Seen& seen : lanes_[std::string(lane)])
      if (seen.answer.starts_with(opening)) requests.push_back(seen.request);
  }
  return requests.size() + 1 >= kUnrelatedRequests && !is_stock_reply(opening, {}) &&
         count_unrelated(requests, opening) + 1 >= kUnrelatedRequests;
}

void FixedOutputs::excuse(std::string_view answer) {
  excused_.put(std::string(answer.substr(0, kOpeningBytes)), true);
}

}  // namespace cled::proxy
