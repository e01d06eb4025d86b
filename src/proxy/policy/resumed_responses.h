#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "proxy/policy/recent.h"
#include "wire/format.h"

namespace cled::proxy {

using namespace wire;

// Stands in for the server's store where a response was made of two: under its id, the server has
// only the half that went wrong. Each is shown to its owner alone. Thread-safe.
class ResumedResponses {
 public:
  // Unless the request or the response says that it is not stored, or they are too large.
  void keep(Json request, std::string_view response, std::string_view credentials);
  void forget(std::string_view id, std::string_view credentials);

  std::optional<std::string> find(std::string_view id, std::string_view credentials);
  // If the request continues one of them, the same with that turn written out in its input.
  std::optional<std::string> written_out(const records::JsonDocument& request,
                                         std::string_view credentials);

 private:
  struct Turn {
    std::string previous_id;         // As JSON.
    std::vector<std::string> items;  // Its input, and then its output.
    std::string response;
  };

  Recent<std::shared_ptr<const Turn>> turns_{std::chrono::hours(24), 64};
};

// The id in a path like /v1/responses/ID or /v1/responses/ID/cancel, or nothing.
std::string_view response_id_in(std::string_view path);

}  // namespace cled::proxy
