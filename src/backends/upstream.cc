#include "backends/upstream.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/url/parse.hpp>
#include <charconv>
#include <cstdint>
#include <cstdlib>

#include "backends/keys.h"
#include "cled/error.h"
#include "wire/format.h"

namespace cled::serving {
namespace {

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view first = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), first.size() + 1));
  return first;
}

}  // namespace

bool is_plain_name(std::string_view name) {
  constexpr std::size_t kLongest = 128;
  return !name.empty() && name.size() <= kLongest && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("._:/@+-[]").find(static_cast<char>(c)) != std::string_view::npos;
  });
}

void Upstream::set_url(std::string_view text) {
  if (text.find_first_of("@?#") != std::string_view::npos)
    throw Error("an upstream's URL takes no password or query; give a key as URL,key-env=VARIABLE");
  url = text.substr(0, text.find_last_not_of('/') + 1);
  const auto parsed = boost::urls::parse_absolute_uri(url);
  if (!parsed || (parsed->scheme() != "http" && parsed->scheme() != "https") ||
      parsed->encoded_host().empty() ||
      (parsed->has_port() &&
       (parsed->port() == "0" || parsed->port() != std::to_string(parsed->port_number())))) {
    throw Error(
        fmt::format("\"{}\" is not a server's URL; write one like http://localhost:8000", url));
  }
  const bool is_secure = parsed->scheme() == "https";
  const int port = parsed->has_port() ? parsed->port_number() : is_secure ? 443 : 80;
  origin = {parsed->host_address(), std::to_string(port), is_secure};
  authority = parsed->encoded_authority();
  path_prefix = parsed->encoded_path();
  if (const std::size_t route = path_prefix.rfind("/v1/");
      route != std::string::npos && wire::format_at(path_prefix) != nullptr) {
    throw Error(fmt::format("\"{}\" is one route of a server; write {}", url,
                            url.substr(0, url.size() - path_prefix.size() + route)));
  }
}

void Upstream::set_name(std::string_view text) {
  if (!is_plain_name(text))
    throw Error("a name takes up to 128 letters, digits and ._:/@+-[]; write one like gpu-1");
  given_name = text;
}

Upstream Upstream::parse(std::string_view text, const Backend& default_backend) {
  Upstream upstream;
  upstream.backend = &default_backend;
  upstream.set_url(take_until(text, ','));
  while (!text.empty()) {
    std::string_view value = take_until(text, ',');
    const std::string_view option = take_until(value, '=');
    if (option == "backend") {
      upstream.backend = &backend_named(value);
    } else if (option == "model" && !value.empty()) {
      upstream.model = value;
    } else if (option == "key-env") {
      upstream.key = key_in_variable(value);
    } else if (option == "probe-key-env") {
      upstream.probe_key = key_in_variable(value);
    } else if (option == "name") {
      upstream.set_name(value);
    } else if (option == "dns" && value.empty()) {
      upstream.names_many = true;
    } else if (option == "client-key" && value.empty()) {
      upstream.gets_client_key = true;
    } else if (option.starts_with("http")) {
      throw Error("a comma cannot join servers; give each URL by itself, with its own flag");
    } else {
      throw Error(
          upstream.url +
          " has an unknown option; after a comma may come name=NAME, backend=NAME, model=NAME, "
          "key-env=VARIABLE, probe-key-env=VARIABLE, client-key or dns");
    }
  }
  return upstream;
}

Upstream Upstream::at(const std::string& address) const {
  Upstream one = *this;
  one.origin.address = address;
  if (!given_name.empty()) one.given_name += '@' + address;
  return one;
}

Head Upstream::address(const Head& request) const {
  Head head = request.forwarded();
  head.erase("X-Cled-Budget");
  head.erase("X-Cled-Guard");
  head.erase("X-Cled-Replica");  // Only probes may choose.
  if (!gets_client_key || !key.empty()) head = without_keys(std::move(head));
  if (!key.empty()) {
    const bool anthropic = backend == &generic_backend() && !head.get("anthropic-version").empty();
    head.set(anthropic ? "x-api-key" : "Authorization", anthropic ? key : "Bearer " + key);
  }
  // Base URLs are written both with and without it.
  std::string_view prefix = path_prefix;
  if (prefix.ends_with("/v1") && head.target.starts_with("/v1/")) prefix.remove_suffix(3);
  head.target.insert(0, prefix);
  head.set("Host", authority);
  return head;
}

Request Upstream::request_to(std::string_view route, Head request, std::string body) const {
  // A gateway's prefix stands before the route and any "/v1".
  std::string_view root = request.path();
  const Format* format = format_at(root);
  root = root.substr(0, format != nullptr ? root.rfind(format->path_end) : 0);
  if (root.ends_with("/v1")) root.remove_suffix(3);
  request.target.replace(0, request.path().size(), std::string(root).append(route));
  // Anthropic's clients have a header of their own, which other routes may not read.
  if (const std::string given = key_of(request);
      !given.empty() && request.get("Authorization").empty())
    request.set("Authorization", "Bearer " + given);
  Head head = address(request);
  if (path_prefix.ends_with("/v1") && !request.target.starts_with("/v1/"))
    head.target.erase(path_prefix.size() - 3, 3);
  head.set("Accept-Encoding", "identity");
  head.erase("Idempotency-Key");
  head.erase("Content-Length");
  if (!body.empty()) {
    head.set("Content-Type", "application/json");
    head.set("Content-Length", std::to_string(body.size()));
  }
  return {origin, std::move(head), std::move(body)};
}

std::string_view replica_named_in(const Head& reply, std::string_view header) {
  std::string_view name = reply.get(header);
  name.remove_prefix(name.find_last_of(", ") + 1);  // nginx lists all that it tried.
  return is_plain_name(name) ? name : std::string_view();
}

}  // namespace cled::serving
