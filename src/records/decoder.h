#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace cled::records {

// Undoes gzip, Zstandard, xz, bzip2 or UTF-16.
class Decoder {
 public:
  enum class Status {
    kWithin,  // The data must go on.
    kWhole,   // It may end here.
    kDamaged,
  };

  virtual ~Decoder() = default;

  // Takes what it has read off `in`, and what it has filled off `out`.
  virtual Status step(std::string_view& in, std::span<char>& out) = 0;
  [[nodiscard]] virtual std::string_view name() const = 0;
};

// For data that starts with these bytes. Null if it is plain.
std::unique_ptr<Decoder> decoder_for(std::string_view start);

}  // namespace cled::records
