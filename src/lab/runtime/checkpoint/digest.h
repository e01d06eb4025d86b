#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace cled::lab {

// SHA-256, by which the hub names large files.
class Digest {
 public:
  Digest();

  Digest& add(std::string_view bytes);
  Digest& add_file(const std::filesystem::path& file);  // Throws Error.

  // Ends the digest.
  [[nodiscard]] std::string hex();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace cled::lab
