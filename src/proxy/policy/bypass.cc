#include "proxy/policy/bypass.h"

#include <fmt/core.h>

#include <random>

namespace cled::proxy {
namespace {

// A client's own salt keeps tenants apart, so it is part of both the name and the new salt.
std::string conversation_of(const Question& question, std::string_view credentials) {
  return digest_of({credentials, question.cache_salt, question.model, question.opening});
}

}  // namespace

void CacheBypass::renew_salt(const Question& question, std::string_view credentials) {
  std::random_device chance;
  const std::string fresh = fmt::format("{} {} {} {}", chance(), chance(), chance(), chance());
  salts_.put(conversation_of(question, credentials), digest_of({question.cache_salt, fresh}));
}

void CacheBypass::note_refusal(const Upstream& upstream, const Question& question,
                               std::string_view credentials) {
  refusals_.put(conversation_of(question, credentials) + upstream.name(), true);
}

bool CacheBypass::add_to(Draft& request, const Upstream& upstream, const Question& question,
                         std::string_view credentials, bool is_rerun) {
  const Backend backend = upstream.backend;
  if (backend == Backend::kVllm || backend == Backend::kSglang) {
    const std::string conversation = conversation_of(question, credentials);
    const auto salt = salts_.find(conversation);
    if (!salt || refusals_.find(conversation + upstream.name())) return false;
    request.set("cache_salt", json_string(*salt));
  } else if (is_rerun && backend == Backend::kLlamaCpp) {
    request.set("cache_prompt", "false");
  } else if (is_rerun && backend == Backend::kOpenAi) {
    request.set_in("prompt_cache_options", "mode", R"("explicit")");
  } else if (is_rerun && backend == Backend::kLiteLlm) {
    request.set_in("cache", "no-cache", "true");
  } else {
    return false;
  }
  return true;
}

}  // namespace cled::proxy
