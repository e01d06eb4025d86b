#include "proxy/policy/upstream.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <charconv>
#include <cstdint>
#include <cstdlib>

#include "base/files.h"
#include "base/names.h"
#include "base/utf8.h"
#include "cled/error.h"

namespace cled::proxy {
namespace {

// Gateways name their keys as they please, so this errs on the side of too many.
bool may_hold_a_key(std::string_view name) {
  constexpr std::array kWords = {"auth",      "key",        "token",        "secret",
                                 "cookie",    "passw",      "jwt",          "session",
                                 "signature", "credential", "organization", "project"};
  constexpr std::array kHarmless = {"sec-websocket-key", "idempotency-key", "page_token",
                                    "pagetoken"};
  std::string lower(name);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  const auto is_in_name = [&lower](const char* word) {
    return lower.find(word) != std::string::npos;
  };
  return std::ranges::any_of(kWords, is_in_name) && std::ranges::none_of(kHarmless, is_in_name);
}

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view first = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), first.size() + 1));
  return first;
}

// The query's parameters that may hold a key, or the others.
std::string parameters_of(std::string_view target, bool keys) {
  std::string chosen;
  take_until(target, '?');
  while (!target.empty()) {
    const std::string_view parameter = take_until(target, '&');
    if (may_hold_a_key(parameter.substr(0, parameter.find('='))) == keys)
      chosen.append(chosen.empty() ? "?" : "&").append(parameter);
  }
  return chosen;
}

bool is_visible_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

void read_url(std::string_view url, Upstream& upstream) {
  if (url.find_first_of("@?#") != std::string_view::npos)
    throw Error("an upstream's URL takes no password or query; give a key as URL,key-env=VARIABLE");
  while (url.ends_with('/')) url.remove_suffix(1);
  upstream.url = url;
  upstream.origin.is_secure = url.starts_with("https://");
  const bool has_scheme = upstream.origin.is_secure || url.starts_with("http://");
  if (has_scheme) url.remove_prefix(url.find("//") + 2);
  const std::string_view authority = url.substr(0, url.find('/'));
  upstream.authority = authority;
  upstream.path_prefix = url.substr(authority.size());

  const bool bracketed = authority.starts_with('[');
  const std::size_t colon = authority.find(':', bracketed ? authority.find(']') : 0);
  const std::string_view host = authority.substr(0, colon);
  upstream.origin.host = bracketed ? host.substr(1, host.size() - 2) : host;
  const std::string_view usual_port = upstream.origin.is_secure ? "443" : "80";
  upstream.origin.port = colon == std::string_view::npos ? usual_port : authority.substr(colon + 1);
  std::uint16_t number = 0;
  const char* end = upstream.origin.port.data() + upstream.origin.port.size();
  const bool has_port =
      std::from_chars(upstream.origin.port.data(), end, number).ptr == end && number > 0;
  if (!has_scheme || upstream.origin.host.empty() || !has_port || !is_visible_ascii(url) ||
      bracketed != host.ends_with(']')) {
    throw Error(fmt::format("\"{}\" is not a server's URL; write one like http://localhost:8000",
                            upstream.url));
  }
}

}  // namespace

bool is_plain_name(std::string_view name) {
  constexpr std::size_t kLongest = 128;
  return !name.empty() && name.size() <= kLongest && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("._:/@+-[]").find(static_cast<char>(c)) != std::string_view::npos;
  });
}

std::string key_in_variable(std::string_view variable) {
  const char* key = std::getenv(std::string(variable).c_str());
  // The name stays out of the message: it may be a key, given here by mistake.
  if (key == nullptr || *key == '\0' || !is_visible_ascii(key))
    throw Error(
        "key-env must name an environment variable that holds the key, with no white space");
  return key;
}

std::string key_in_file(const std::string& file) {
  constexpr std::string_view kSpace = " \t\r\n";
  std::string key(without_byte_order_mark(read_file(file, 16 << 10)));
  key.erase(key.find_last_not_of(kSpace) + 1).erase(0, key.find_first_not_of(kSpace));
  if (key.empty() || !is_visible_ascii(key))
    throw Error(file + ": the file must hold the key and nothing else");
  return key;
}

void Upstream::set_url(std::string_view text) { read_url(text, *this); }

void Upstream::set_name(std::string_view text) {
  if (!is_plain_name(text))
    throw Error("a name takes up to 128 letters, digits and ._:/@+-[]; write one like gpu-1");
  given_name = text;
}

Backend backend_named(std::string_view name) {
  // Their makers write vLLM and SGLang.
  const std::string lower = boost::to_lower_copy(std::string(name));
  if (const auto backend = value_in<Backend>(kBackendNames, lower)) return *backend;
  throw Error(fmt::format("no backend is called \"{}\"; use one of {}", name,
                          fmt::join(kBackendNames, ", ")));
}

Upstream Upstream::parse(std::string_view text, Backend default_backend) {
  Upstream upstream;
  upstream.backend = default_backend;
  read_url(take_until(text, ','), upstream);
  while (!text.empty()) {
    std::string_view value = take_until(text, ',');
    const std::string_view option = take_until(value, '=');
    if (option == "backend") {
      upstream.backend = backend_named(value);
    } else if (option == "model" && !value.empty()) {
      upstream.model = value;
    } else if (option == "key-env") {
      upstream.key = key_in_variable(value);
    } else if (option == "probe-key-env") {
      upstream.probe_key = key_in_variable(value);
    } else if (option == "name") {
      upstream.set_name(value);
    } else if (option == "client-key" && value.empty()) {
      upstream.gets_client_key = true;
    } else {
      throw Error(
          upstream.url +
          " has an unknown option; after a comma may come name=NAME, backend=NAME, model=NAME, "
          "key-env=VARIABLE, probe-key-env=VARIABLE or client-key");
    }
  }
  return upstream;
}

Head Upstream::address(const Head& request, bool from_root) const {
  Head head = request.forwarded();
  head.erase("X-Cled-Budget");
  head.erase("X-Cled-Guard");
  head.erase("X-Cled-Replica");  // Only probes may choose.
  if (!gets_client_key || !key.empty()) {
    std::erase_if(head.headers, [](const Header& header) { return may_hold_a_key(header.name); });
    head.target = std::string(request.path()) + parameters_of(request.target, false);
  }
  if (!key.empty()) {
    const bool anthropic = backend == Backend::kGeneric && !head.get("anthropic-version").empty();
    head.set(anthropic ? "x-api-key" : "Authorization", anthropic ? key : "Bearer " + key);
  }
  // Base URLs are written both with and without it.
  std::string_view prefix = path_prefix;
  if (prefix.ends_with("/v1") && (from_root || head.target.starts_with("/v1/")))
    prefix.remove_suffix(3);
  head.target.insert(0, prefix);
  head.set("Host", authority);
  return head;
}

std::string credentials_of(const Head& request) {
  std::string credentials = parameters_of(request.target, true);
  for (const Header& header : request.headers)
    if (may_hold_a_key(header.name)) credentials += '\n' + header.name + ':' + header.value;
  return credentials;
}

}  // namespace cled::proxy
