#pragma once

#include <array>
#include <string>
#include <string_view>

#include "proxy/http/message.h"
#include "proxy/http/origin.h"
#include "proxy/policy/keys.h"

namespace cled::proxy {

enum class Backend { kGeneric, kVllm, kSglang, kLlamaCpp, kOllama, kOpenAi, kLiteLlm };
inline constexpr std::array<std::string_view, 7> kBackendNames = {
    "generic", "vllm", "sglang", "llama.cpp", "ollama", "openai", "litellm"};

// Throws Error for any other name.
Backend backend_named(std::string_view name);

struct Upstream {
  std::string url;
  std::string given_name;
  Origin origin;
  std::string authority;
  std::string path_prefix;
  Backend backend = Backend::kGeneric;
  std::string model;      // Asked for in place of the client's.
  std::string key;        // Sent in place of the client's.
  std::string probe_key;  // Sent with probes alone.
  bool gets_client_key = false;

  // From
  // "URL,name=NAME,backend=NAME,model=NAME,key-env=VARIABLE,probe-key-env=VARIABLE,client-key".
  // These three throw Error.
  static Upstream parse(std::string_view text, Backend default_backend);
  void set_url(std::string_view text);
  void set_name(std::string_view text);

  bool operator==(const Upstream&) const = default;

  // For metrics and logs.
  [[nodiscard]] std::string name() const {
    if (!given_name.empty()) return given_name;
    return model.empty() ? url : url + ",model=" + model;
  }

  // The client's request as this upstream gets it. `from_root` is for a route outside /v1.
  [[nodiscard]] Head address(const Head& request, bool from_root = false) const;
};

// Whether it is fit for a header, a label and a log as it stands.
bool is_plain_name(std::string_view name);

}  // namespace cled::proxy
