#pragma once

#include <memory>
#include <mutex>
#include <string>

namespace boost::asio::ssl {
class context;
}

namespace cled::serving {

// Trusts the system's certificates, and those of `ca_file` unless it is empty. It reads them when
// they are first needed. Thread-safe.
class Trust {
 public:
  explicit Trust(std::string ca_file);
  ~Trust();

  // Throws Error.
  boost::asio::ssl::context& context();

 private:
  std::string ca_file_;
  std::mutex mutex_;
  std::unique_ptr<boost::asio::ssl::context> context_;
};

}  // namespace cled::serving
