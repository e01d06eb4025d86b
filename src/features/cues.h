#pragma once

#include <cstdint>

#include "text/keys.h"

// Words by which a prompt asks for what would otherwise look broken.
namespace cled::features {

// As bits.
enum Wish : std::uint8_t {
  kRepetition = 1,
  kOddity = 2,
  kLanguage = 4,
  kTranslation = 8,
  kDialogue = 16,
  kCopy = 32,
  kArtifacts = 64,
  kRepetitionIfCounted = 128,  // After a number: "20 times", but not "modern times".
};

// By the key of a whole word or one ideograph, or of a pair of ideographs.
std::uint8_t wishes_of(text::Key key);

class Prompt;

// The cues of detector format 2, which match on stems, and so too often.
struct StemCues {
  bool repetition = false;
  bool oddity = false;
  bool language = false;
};
StemCues stem_cues_in(const Prompt& prompt);

}  // namespace cled::features
