#pragma once

#include <string>
#include <string_view>

#include "calls/head.h"

// What in a request may be a key. Gateways name their keys as they please, so that is all but a
// list of headers and parameters that are known to hold none.
namespace cled::serving {

// The request as another party may see it.
Head without_keys(Head request);

// All that without_keys() leaves out, less what is known to change from request to request. Two
// requests with the same credentials are accepted or refused alike.
std::string credentials_of(const Head& request);

// The key in the place where some API's clients put it, or nothing.
std::string key_of(const Head& request);

// Whether a web page of another site made the request, or reached loopback through its own name.
bool comes_from_a_web_page(const Head& request);

// A name or an address, without brackets or a port.
bool is_loopback(std::string_view host);

// Both throw Error.
std::string key_in_variable(std::string_view variable);
std::string key_in_file(const std::string& file);

}  // namespace cled::serving
