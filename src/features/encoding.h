#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "text/keys.h"

// What a decoder leaves behind when it goes wrong.
namespace cled::features {

struct WideArtifacts {
  unsigned mojibake = 0;     // UTF-8 sequences that were read as Latin-1 or Windows-1252.
  unsigned token_marks = 0;  // What BPE and SentencePiece write for white space.
};

// Those that end in the last `size` bytes, which are whole characters.
WideArtifacts wide_artifacts_at_end(std::string_view history, std::size_t size);

// Whether the last few lines show that the text is about such things, and may well hold examples.
bool speaks_of_artifacts(std::string_view history);

}  // namespace cled::features
