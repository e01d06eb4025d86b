#include "backends/keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>
#include <cstdlib>
#include <set>
#include <vector>

#include "base/files.h"
#include "base/utf8.h"
#include "cled/error.h"

namespace cled::serving {
namespace {

using Names = std::set<std::string_view>;

// clang-format off
const Names kPublicHeaders = {
    "accept", "accept-encoding", "accept-language", "anthropic-beta", "anthropic-version",
    "content-encoding", "content-length", "content-type", "idempotency-key", "openai-beta", "range",
    "sec-websocket-extensions", "sec-websocket-key", "sec-websocket-version", "traceparent",
    "user-agent", "x-request-id"};
const Names kPublicParameters = {
    "after", "after_id", "api-version", "before", "before_id", "beta", "call_id", "include",
    "include[]", "intent", "limit", "model", "order", "purpose", "starting_after", "stream"};
// Neither sent on nor a key. Each stands for all the names that begin so.
constexpr std::string_view kPassingHeaders[] = {
    "b3", "baggage", "connection", "expect", "host", "sentry-trace", "tracestate",
    "transfer-encoding", "x-amzn-trace-id", "x-b3-", "x-cled-", "x-client-request-id",
    "x-cloud-trace-context", "x-correlation-id", "x-datadog-", "x-envoy-", "x-stainless-"};
// clang-format on

bool is_public(const Header& header) {
  return kPublicHeaders.contains(boost::to_lower_copy(header.name));
}

bool is_one_word(std::string_view key) {
  return !key.empty() && std::ranges::all_of(key, [](char c) { return c > ' ' && c <= '~'; });
}

}  // namespace

Head without_keys(Head request) {
  std::erase_if(request.headers, [](const Header& header) { return !is_public(header); });
  boost::urls::url kept;
  for (const auto& [name, value] : request.parameters())
    if (kPublicParameters.contains(name)) kept.params().append({name, value});
  request.target = std::string(request.path()).append(kept.c_str());
  return request;
}

std::string credentials_of(const Head& request) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : request.parameters())
    if (!kPublicParameters.contains(name)) parts.push_back(fmt::format("?{}={}", name, value));
  for (const Header& header : request.headers) {
    const std::string name = boost::to_lower_copy(header.name);
    const auto begins_it = [&name](std::string_view start) { return name.starts_with(start); };
    if (!kPublicHeaders.contains(name) && std::ranges::none_of(kPassingHeaders, begins_it))
      parts.push_back(name + ':' + header.value);
  }
  std::ranges::sort(parts);
  std::string joined;
  for (const std::string& part : parts) joined.append(part) += '\n';
  return joined;
}

std::string key_of(const Head& request) {
  for (const char* name : {"Authorization", "X-Api-Key", "Api-Key"}) {
    const std::string_view value = request.get(name);
    if (!value.empty()) return std::string(value.substr(value.rfind(' ') + 1));
  }
  return {};
}

bool is_loopback(std::string_view host) {
  const auto address = boost::urls::parse_ipv4_address(host.substr(host.rfind(':') + 1));
  return host == "localhost" || host.ends_with(".localhost") || host == "::1" ||
         (address && address->is_loopback());
}

bool comes_from_a_web_page(const Head& request) {
  // A name with no dot, such as a local balancer gives, cannot be registered.
  const auto host = boost::urls::parse_authority(request.get("Host"));
  if (!host || (host->host_address().find('.') != std::string::npos &&
                !is_loopback(boost::to_lower_copy(host->host_address())))) {
    return true;
  }
  if (request.get("Origin").empty()) return request.get("Sec-Fetch-Site") == "cross-site";
  // Desktop programs and extensions have schemes of their own.
  const auto origin = boost::urls::parse_uri(request.get("Origin"));
  return !origin || (origin->scheme().starts_with("http") && !is_loopback(origin->host_address()));
}

std::string key_in_variable(std::string_view variable) {
  const char* key = std::getenv(std::string(variable).c_str());
  // The name stays out of the message: it may be a key, given here by mistake.
  if (key == nullptr || !is_one_word(key))
    throw Error(
        "key-env must name an environment variable that holds the key, with no white space");
  return key;
}

std::string key_in_file(const std::string& file) {
  constexpr std::string_view kSpace = " \t\r\n";
  std::string key(without_byte_order_mark(read_file(file, 16 << 10)));
  key.erase(key.find_last_not_of(kSpace) + 1).erase(0, key.find_first_not_of(kSpace));
  if (!is_one_word(key)) throw Error(file + ": the file must hold the key and nothing else");
  return key;
}

}  // namespace cled::serving
