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

std::vector<records::JsonMember> CacheBypass::fields(Backend backend, const Question& question,
                                                     std::string_view credentials, bool is_rerun) {
  if (backend == Backend::kVllm || backend == Backend::kSglang) {
    if (const auto salt = salts_.find(conversation_of(question, credentials)))
      return {{"cache_salt", '"' + *salt + '"'}};
  }
  if (!is_rerun) return {};
  if (backend == Backend::kLlamaCpp) return {{"cache_prompt", "false"}};
  if (backend == Backend::kOpenAi) return {{"prompt_cache_options", R"({"mode":"explicit"})"}};
  if (backend == Backend::kLiteLlm) return {{"cache", R"({"no-cache":true})"}};
  return {};
}

}  // namespace cled::proxy
