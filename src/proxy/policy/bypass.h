#pragma once

#include <string>

#include "proxy/policy/draft.h"
#include "proxy/policy/recent.h"
#include "proxy/policy/upstream.h"

namespace cled::proxy {

// Keeps a re-run away from a prefix cache that may hold the damage. Thread-safe.
class CacheBypass {
 public:
  // A salt only steps around the bad entry, so the conversation keeps it for its later turns.
  void renew_salt(const Question& question, std::string_view credentials);
  // The upstream refused the conversation's request with a salt, and served it without.
  void note_refusal(const Upstream& upstream, const Question& question,
                    std::string_view credentials);

  // Returns whether it added anything.
  bool add_to(Draft& request, const Upstream& upstream, const Question& question,
              std::string_view credentials, bool is_rerun);

 private:
  Recent<std::string> salts_{std::chrono::hours(24)};
  Recent<bool> refusals_{std::chrono::hours(24)};
};

}  // namespace cled::proxy
