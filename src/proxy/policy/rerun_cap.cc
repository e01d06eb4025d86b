#include "proxy/policy/rerun_cap.h"

#include <algorithm>

namespace cled::proxy {
namespace {

// Whether it has taken clearly less than the one that took most.
template <typename Map, typename Taken>
bool is_modest_in(const Map& takers, std::uint64_t key, Taken taken_by) {
  double most = 0;
  for (const auto& entry : takers) most = std::max(most, taken_by(entry.second));
  const auto own = takers.find(key);
  return (own == takers.end() ? 0 : taken_by(own->second)) + 1 < 0.8 * most;
}

}  // namespace

void RerunCap::count_request() {
  const std::lock_guard lock(mutex_);
  tokens_ = std::min(2 * kBurst, tokens_ + per_request_);
}

bool RerunCap::is_modest(std::uint64_t owner, std::uint64_t user) const {
  return is_modest_in(owners_, owner, [](const Owner& one) { return one.taken; }) ||
         (owners_.contains(owner) &&
          is_modest_in(owners_.at(owner).users, user, [](double taken) { return taken; }));
}

void RerunCap::fade() {
  for (auto& [key, owner] : owners_) {
    owner.taken /= 2;
    for (auto& entry : owner.users) entry.second /= 2;
    std::erase_if(owner.users, [](const auto& entry) { return entry.second < 1; });
  }
  std::erase_if(owners_, [](const auto& entry) { return entry.second.taken < 1; });
}

bool RerunCap::take(std::uint64_t owner, std::uint64_t user, Time now) {
  constexpr int kHalfLife = 256;
  const std::lock_guard lock(mutex_);
  const std::chrono::duration<double> passed = std::max(now, filled_) - filled_;
  filled_ = std::max(now, filled_);
  tokens_ = std::min(2 * kBurst, tokens_ + passed.count() * kPerSecond);
  if (tokens_ < 1 || (tokens_ < kBurst + 1 && !is_modest(owner, user))) return false;
  tokens_ -= 1;
  ++owners_[owner].taken;
  ++owners_[owner].users[user];
  if (++since_fading_ % kHalfLife == 0) fade();
  since_fading_ %= kHalfLife;
  return true;
}

}  // namespace cled::proxy
