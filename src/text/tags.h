#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace cled::text {

// The universal tag set of Petrov, Das and McDonald (2012).
enum class Tag : std::uint8_t {
  kNoun,
  kVerb,
  kAdj,
  kAdv,
  kPron,
  kDet,
  kAdp,
  kNum,
  kConj,
  kPrt,
  kPunct,
  kOther,
};

inline constexpr std::size_t kTagCount = 12;
inline constexpr std::array<std::string_view, kTagCount> kTagNames = {
    "NOUN", "VERB", "ADJ", "ADV", "PRON", "DET", "ADP", "NUM", "CONJ", "PRT", ".", "X"};

}  // namespace cled::text
