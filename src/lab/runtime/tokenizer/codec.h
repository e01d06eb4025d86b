#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lab/runtime/checkpoint/json_file.h"
#include "lab/runtime/token.h"

namespace cled::lab {

// A string that is one token wherever it stands.
struct AddedToken {
  std::string content;
  Token id = 0;
  bool special = true;  // Left out of decoded text.
  bool takes_space_before = false;
  bool takes_space_after = false;
};

// Turns plain text, with no added tokens in it, into tokens and back.
class Codec {
 public:
  virtual ~Codec() = default;
  // `opens` tells that no added token comes before it.
  virtual void encode(std::string_view text, bool opens, Tokens& tokens) const = 0;
  // Ids that it does not know are skipped.
  [[nodiscard]] virtual std::string decode(const Tokens& tokens, bool opens) const = 0;
  // Of one token, which may be a part of a character.
  [[nodiscard]] virtual std::string bytes_of(Token token) const { return decode({token}, false); }

  std::vector<AddedToken> added;  // Those that the kind of tokeniser implies.
};

struct TokenizerFiles {
  std::filesystem::path folder;
  std::string model_type;
  JsonFile config;       // tokenizer_config.json; may be empty.
  JsonFile description;  // tokenizer.json; may be empty.
};

// All throw Error.
std::unique_ptr<Codec> load_t5_codec(const TokenizerFiles& files);
std::unique_ptr<Codec> load_marian_codec(const TokenizerFiles& files);
std::unique_ptr<Codec> load_byte_pair_codec(const TokenizerFiles& files);
std::unique_ptr<Codec> load_metaspace_codec(const TokenizerFiles& files);

}  // namespace cled::lab
