#include "guard/memory.h"

#include <algorithm>

namespace cled::serving {
namespace {

// A client's own salt keeps tenants apart, so it is part of both the name and the new salt.
std::string conversation_of(const Question& question, const Sender& sender) {
  return digest_of({sender.credentials, question.cache_salt, question.model, question.opening});
}

}  // namespace

void RerunCap::count_request() {
  const std::lock_guard lock(mutex_);
  tokens_ = std::min(2.0 * kBurst, tokens_ + per_request_);
}

bool RerunCap::take(std::uint64_t client, Time now) {
  const std::lock_guard lock(mutex_);
  const std::chrono::duration<double> passed = std::max(now, filled_) - filled_;
  filled_ = std::max(now, filled_);
  tokens_ = std::min(2.0 * kBurst, tokens_ + passed.count());
  const bool took_many =
      static_cast<std::size_t>(std::ranges::count(takers_, client)) >= kBurst / 2;
  if (tokens_ < (took_many ? kBurst + 1.0 : 1.0)) return false;
  tokens_ -= 1;
  if (takers_.size() == 2 * kBurst) takers_.pop_front();
  takers_.push_back(client);
  return true;
}

void Salts::renew(const Question& question, const Sender& sender, Random& chance, Time now) {
  salts_.put(conversation_of(question, sender),
             digest_of({question.cache_salt, sender.credentials, std::to_string(chance.next())}),
             now);
}

void Salts::forget(const Question& question, const Sender& sender) {
  salts_.erase(conversation_of(question, sender));
}

std::optional<std::string> Salts::find(const Question& question, const Sender& sender, Time now) {
  return salts_.find(conversation_of(question, sender), now);
}

}  // namespace cled::serving
