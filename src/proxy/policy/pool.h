#pragma once

#include "proxy/policy/health.h"
#include "proxy/policy/routing.h"
#include "proxy/policy/samples.h"

namespace cled::proxy {

// What cled has learnt of the replicas of one model. It outlasts a reload. Thread-safe.
struct Pool {
  Pool(double budget, bool diverts, Health::OnChange on_change)
      : health(budget, std::move(on_change)), routing(health, diverts) {}

  Health health;
  Routing routing;
  Samples samples;
};

// The replica that a balancer's reply names in this header, or nothing. nginx lists all that it
// tried.
inline std::string_view replica_named_in(const Head& reply, std::string_view header) {
  std::string_view name = reply.get(header);
  name.remove_prefix(name.find_last_of(", ") + 1);
  return is_plain_name(name) ? name : std::string_view();
}

}  // namespace cled::proxy
