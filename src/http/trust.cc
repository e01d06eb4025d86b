#include "http/trust.h"

#include <boost/asio/ssl/context.hpp>

#include "cled/error.h"

namespace cled::serving {

namespace ssl = boost::asio::ssl;

Trust::Trust(std::string ca_file) : ca_file_(std::move(ca_file)) {}
Trust::~Trust() = default;

ssl::context& Trust::context() {
  const std::lock_guard lock(mutex_);
  if (context_) return *context_;
  auto tls = std::make_unique<ssl::context>(ssl::context::tls_client);
  SSL_CTX_set_min_proto_version(tls->native_handle(), TLS1_2_VERSION);
  tls->set_default_verify_paths();
  boost::system::error_code code;
  if (!ca_file_.empty()) tls->load_verify_file(ca_file_, code);
  if (code) throw Error(ca_file_ + ": no certificate could be read; give a PEM file");
  return *(context_ = std::move(tls));
}

}  // namespace cled::serving
