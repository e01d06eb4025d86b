#include "lab/runtime/checkpoint/digest.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>

#include "base/files.h"
#include "cled/error.h"

namespace cled::lab {

Digest::Digest() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (!context_ || EVP_DigestInit(context_.get(), EVP_sha256()) != 1)
    throw Error("OpenSSL offers no SHA-256");
}

Digest& Digest::add(std::string_view bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
  return *this;
}

Digest& Digest::add_file(const std::filesystem::path& file) {
  const File input = open_file(file, "rb");
  std::string block(1 << 18, '\0');
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), input.get()))
    add({block.data(), size});
  if (std::ferror(input.get()) != 0) throw_file_error(file, "read");
  return *this;
}

std::string Digest::hex() {
  std::array<unsigned char, 32> bytes{};
  EVP_DigestFinal(context_.get(), bytes.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

}  // namespace cled::lab
