#include "proxy/policy/routing.h"

#include <algorithm>

namespace cled::proxy {

std::size_t Routing::home_of(std::string_view id) {
  const auto home = homes_.find(digest_of({id}));
  return home ? home->upstream : 0;
}

std::vector<std::size_t> Routing::for_first_answer(const Question& question,
                                                   std::string_view credentials, Time now) {
  if (resting_until_.size() == 1) return {0};
  if (!question.continues.empty()) return {home_of(question.continues)};
  if (question.has_effects || !admits(question, credentials)) return {0};
  return health_.for_first_answer(now);
}

std::vector<std::size_t> Routing::for_rerun(const Question& question, std::size_t first, Time now) {
  if (!question.continues.empty()) return {first};
  std::vector<std::size_t> order = health_.for_rerun(first);
  const std::lock_guard lock(mutex_);
  std::erase_if(order, [&](std::size_t one) { return one != first && now < resting_until_[one]; });
  return order;
}

// A fallback may not check the client's key, so only the response's owner gets there.
std::size_t Routing::for_response(std::string_view id, std::string_view credentials) {
  const auto home = homes_.find(digest_of({id}));
  return home && home->owner == digest_of({credentials}) ? home->upstream : 0;
}

void Routing::note_served(std::size_t upstream, const Question& question,
                          std::string_view credentials) {
  if (upstream == 0 && resting_until_.size() > 1)
    admitted_.put(digest_of({credentials, question.model}), true);
}

void Routing::note_stored(std::size_t upstream, std::string_view id, std::string_view credentials) {
  if (upstream != 0) homes_.put(digest_of({id}), {upstream, digest_of({credentials})});
}

void Routing::note_stall(std::size_t upstream, Time now) {
  constexpr std::chrono::minutes kRest{1};
  const std::lock_guard lock(mutex_);
  resting_until_[upstream] = now + kRest;
}

void Routing::note_wait(bool streamed, Duration wait) {
  const std::lock_guard lock(mutex_);
  Duration& longest = longest_waits_[streamed ? 1 : 0];
  longest = std::max(wait, longest - longest / 100);
}

bool Routing::admits(const Question& question, std::string_view credentials) {
  return admitted_.find(digest_of({credentials, question.model})).has_value();
}

Routing::Duration Routing::longest_wait(bool streamed) {
  const std::lock_guard lock(mutex_);
  return longest_waits_[streamed ? 1 : 0];
}

}  // namespace cled::proxy
