#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <string_view>

// HTTP for downloads. Certificates are verified, against the authorities in REQUESTS_CA_BUNDLE,
// CURL_CA_BUNDLE, SSL_CERT_FILE or SSL_CERT_DIR if set. The token never follows a redirect to
// another host. Both calls throw Error if the transfer fails.
namespace cled::lab {

struct Request {
  std::string url;
  std::string token;
};

struct Response {
  long status = 0;
  // By lower-case name. Across redirects the first value stands, since the hub says what a file is
  // before it sends one to a store.
  std::map<std::string, std::string> headers;
  std::uint64_t size = 0;  // 0 if it is not known.
};

Response http_head(const Request& request);

// Passes the body, from `offset` on, to `receive`, which may throw. An error status throws too.
void http_get(const Request& request, std::uint64_t offset,
              const std::function<void(std::string_view)>& receive);

// The variable's value, or "".
std::string environment(const char* name);

}  // namespace cled::lab
