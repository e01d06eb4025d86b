#pragma once

#include <string>
#include <vector>

#include "proxy/policy/recent.h"
#include "proxy/policy/upstream.h"
#include "proxy/wire/question.h"

namespace cled::proxy {

// Keeps a re-run away from a prefix cache that may hold the damage. Thread-safe.
class CacheBypass {
 public:
  // A salt only steps around the bad entry, so the conversation keeps it for its later turns.
  void renew_salt(const Question& question, std::string_view credentials);

  // What to add to the request.
  std::vector<records::JsonMember> fields(Backend backend, const Question& question,
                                          std::string_view credentials, bool is_rerun);

 private:
  Recent<std::string> salts_{std::chrono::hours(24)};
};

}  // namespace cled::proxy
