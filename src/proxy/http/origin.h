#pragma once

#include <compare>
#include <string>

namespace cled::proxy {

// Where a server listens.
struct Origin {
  std::string host;
  std::string port;
  bool is_secure = false;

  auto operator<=>(const Origin&) const = default;  // NOLINT(modernize-use-nullptr)
};

}  // namespace cled::proxy
