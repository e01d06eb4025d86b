#pragma once

#include <sentencepiece_processor.h>

#include <string_view>

#include "lab/runtime/tokenizer/codec.h"

namespace cled::lab {

// Cuts a text as transformers' unigram tokeniser does. SentencePiece sums in float32 over the whole
// text, and so breaks ties otherwise, as between "x", "xx" and "xx", "x".
void encode_unigram(const sentencepiece::SentencePieceProcessor& model, std::string_view text,
                    Tokens& tokens);

}  // namespace cled::lab
