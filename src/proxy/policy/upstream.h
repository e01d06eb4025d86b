#pragma once

#include <array>
#include <string>
#include <string_view>

#include "proxy/http/message.h"

namespace cled::proxy {

enum class Backend { kGeneric, kVllm, kSglang, kLlamaCpp, kOllama, kOpenAi, kLiteLlm };
inline constexpr std::array<std::string_view, 7> kBackendNames = {
    "generic", "vllm", "sglang", "llama.cpp", "ollama", "openai", "litellm"};

// Throws Error for any other name.
Backend backend_named(std::string_view name);

struct Upstream {
  std::string url;
  bool is_secure = false;
  std::string authority;
  std::string host;
  std::string port;
  std::string path_prefix;
  Backend backend = Backend::kGeneric;
  std::string model;  // Asked for in place of the client's.
  std::string key;    // Sent in place of the client's.
  bool gets_client_key = false;

  // From "URL,backend=NAME,model=NAME,key-env=VARIABLE,client-key". Throws Error.
  static Upstream parse(std::string_view text, Backend default_backend);

  // For metrics and logs.
  [[nodiscard]] std::string name() const { return model.empty() ? url : url + ",model=" + model; }

  // The client's request as this upstream gets it. `from_root` is for a route outside /v1.
  [[nodiscard]] Head address(const Head& request, bool from_root = false) const;
};

// All the headers and parameters that may hold a key, as one string.
std::string credentials_of(const Head& request);

}  // namespace cled::proxy
