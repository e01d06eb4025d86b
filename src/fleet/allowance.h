#pragma once

#include <algorithm>
#include <cstddef>

namespace cled::serving {

// The tokens that traffic has earned for cled's own requests. Whatever is overspent is paid back
// before more is spent.
class Allowance {
 public:
  explicit Allowance(double most_saved, double tokens = 0) : most_(most_saved), tokens_(tokens) {}

  void earn(double share, std::size_t traffic) {
    tokens_ = std::min(most_, tokens_ + share * static_cast<double>(traffic));
  }
  void spend(double tokens) { tokens_ -= tokens; }
  [[nodiscard]] bool covers(double tokens) const { return tokens_ >= tokens; }

 private:
  double most_;
  double tokens_;
};

// For a guess where the server gives no count.
inline constexpr std::size_t kBytesPerToken = 4;

}  // namespace cled::serving
