#pragma once

#include <string>
#include <string_view>

#include "backends/backend.h"
#include "calls/call.h"

namespace cled::serving {

// A server as the operator gave it.
struct Upstream {
  std::string url;
  std::string given_name;
  Origin origin;
  std::string authority;
  std::string path_prefix;
  const Backend* backend = &generic_backend();
  std::string model;      // Asked for in place of the client's.
  std::string key;        // Sent in place of the client's.
  std::string probe_key;  // Sent with cled's own requests alone.
  bool gets_client_key = false;
  bool names_many = false;  // Each address of its host is a replica.

  // From "URL,OPTION,...". These three throw Error.
  static Upstream parse(std::string_view text, const Backend& default_backend);
  void set_url(std::string_view text);
  void set_name(std::string_view text);

  bool operator==(const Upstream&) const = default;

  // For metrics and logs.
  [[nodiscard]] std::string name() const {
    if (!given_name.empty()) return given_name;
    const std::string place = origin.address.empty() ? url : url + '@' + origin.address;
    return model.empty() ? place : place + ",model=" + model;
  }

  // One of the replicas that it names.
  [[nodiscard]] Upstream at(const std::string& address) const;

  // The client's request as this upstream gets it.
  [[nodiscard]] Head address(const Head& request) const;
  // The same for another of its routes, such as /tokenize.
  [[nodiscard]] Request request_to(std::string_view route, Head request, std::string body) const;
};

// Whether it is fit for a header, a label and a log as it stands.
bool is_plain_name(std::string_view name);

// The replica that a balancer's reply names in this header, or nothing.
std::string_view replica_named_in(const Head& reply, std::string_view header);

}  // namespace cled::serving
