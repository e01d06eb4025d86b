#pragma once

#include <string_view>

#include "proxy/server/attempt.h"

namespace cled::proxy {

// What became of a request.
struct Account {
  const Job& job;
  const Attempt& first;
  const Attempt* second;
  Result result;
  std::string_view no_rerun_because;
};

// Logs an error status that the client does not get to see.
void report_refusal(State& state, const Job& job, const Attempt& attempt);

// Tells the metrics, the log, the upstreams' health and the record files.
void settle(State& state, const Account& account);

}  // namespace cled::proxy
