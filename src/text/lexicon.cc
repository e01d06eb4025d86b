#include "text/lexicon.h"

#include "base/embed.h"

CLED_EMBED(cled_lexicon, "lexicon.bin");

namespace cled::text {

Lexicon Lexicon::builtin() { return Lexicon(cled_lexicon); }

std::uint64_t Lexicon::builtin_digest() { return CLED_DIGEST_OF_LEXICON; }

}  // namespace cled::text
