#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cled/detector.h"
#include "module.h"

namespace cled::python {

// The UTF-8 of a str, with U+FFFD for each lone surrogate as in records, or a bytes object as it
// is. Making and destroying one needs the GIL.
class Text {
 public:
  // Throws TypeError, which calls the object `name`, or `name[index]`.
  Text(nb::handle object, const char* name, std::size_t index = kNoIndex);
  // Takes None, and pandas' missing values, for an empty text.
  static Text optional(nb::handle object, const char* name, std::size_t index = kNoIndex);

  [[nodiscard]] std::string_view bytes() const { return mended_.empty() ? view_ : mended_; }
  [[nodiscard]] bool is_str() const { return is_str_; }

 private:
  static constexpr std::size_t kNoIndex = -1;
  Text() = default;

  nb::object owner_;
  std::string_view view_;
  std::string mended_;
  bool is_str_ = false;
};

// Turns offsets in the bytes of consecutive texts into Python's indices.
class Positions {
 public:
  void append(const Text& text);
  [[nodiscard]] std::size_t index_of(std::size_t offset) const;

 private:
  struct Block {
    std::size_t indices_before;
    std::uint64_t starts;  // A bit for each of 64 bytes: whether an index begins there.
  };

  std::vector<Block> blocks_{{0, 0}};
  std::size_t bytes_ = 0;
};

// The report with indices in the place of its offsets.
Report with_indices(Report report, const Positions& positions);
Report with_indices(Report report, const Text& text);

}  // namespace cled::python
