#include "text/lexicon.h"

#include "base/embed.h"

CLED_EMBED(cled_lexicon, "lexicon.bin");

namespace cled::text {

Lexicon Lexicon::builtin() { return Lexicon(cled_lexicon); }

}  // namespace cled::text
