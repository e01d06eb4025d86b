#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backends/upstream.h"
#include "calls/dispatcher.h"

namespace cled::serving {

// A replica that cled asks on its own account: to probe it, or to score an answer. Each request
// carries the replica's probe key or its own key, and never a client's.
struct Target {
  Dispatcher* dispatcher;
  Upstream upstream;
  Duration patience;             // For each request.
  std::string replica_header{};  // If it is behind a balancer, which names it so in this header.
  std::string model{};
  std::function<bool()> is_barred{};  // From scoring, which can change between two requests.

  // From list_models().
  std::vector<std::string> models{};
  std::vector<std::string> adapters{};
  std::size_t context_tokens = 0;  // 0 if it does not say.

  // So far.
  std::size_t requests = 0;
  std::size_t tokens = 0;

  // A POST, or with no body a GET.
  [[nodiscard]] Request request_to(std::string_view route, std::string body) const;
  // The target must outlive the job.
  Job<Reply> ask(std::string route, std::string body, int times_as_patient = 1);
  // False for a balancer's, or another replica's behind it.
  [[nodiscard]] bool is_its_own(const Reply& reply) const;

  // This is also the health check. It learns the backend, if that was not given.
  Job<Reply> list_models(Duration within);

  // The members that keep a request from the cache, where it may hide damage or hold its own.
  [[nodiscard]] records::JsonMembers cache_bypass(std::string_view clients_salt = {}) const;
};

// Why a reply is of no use, or nothing. The body may quote a user's prompt, so it stays out.
std::string problem_in(const Reply& reply);

}  // namespace cled::serving
