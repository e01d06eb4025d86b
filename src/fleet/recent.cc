#include "fleet/recent.h"

#include <openssl/evp.h>

#include <array>
#include <boost/algorithm/hex.hpp>

#include "cled/error.h"

namespace cled::serving {

std::string digest_of(std::initializer_list<std::string_view> parts) {
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);  // That is slow.
  std::string joined;
  for (const std::string_view part : parts)
    joined.append(std::to_string(part.size()) + ':') += part;
  std::array<unsigned char, 32> digest{};
  if (EVP_Digest(joined.data(), joined.size(), digest.data(), nullptr, sha256, nullptr) != 1)
    throw Error("OpenSSL offers no SHA-256");
  std::string text;
  boost::algorithm::hex_lower(digest, std::back_inserter(text));
  return text;
}

}  // namespace cled::serving
