// SentencePiece's byte pairs, as tokenizer.json holds them for Mistral and Llama 2: a space is a
// character of its own, and a character that the vocabulary lacks is spelled in bytes.

#include <fmt/core.h>

#include <array>
#include <unordered_map>

#include "base/utf8.h"
#include "lab/runtime/tokenizer/codec.h"
#include "lab/runtime/tokenizer/merges.h"
#include "lab/runtime/tokenizer/regex.h"

namespace cled::lab {
namespace {

constexpr std::string_view kSpaceMark = "\u2581";

class MetaspaceCodec final : public Codec {
 public:
  explicit MetaspaceCodec(const TokenizerFiles& files) : merges_(files.description) {
    for (unsigned byte = 0; byte < 256; ++byte) {
      const auto id = merges_.id_of(fmt::format("<0x{:02X}>", byte));
      if (!id) files.description.refuse_as_damaged("it falls back on bytes that it lacks");
      byte_ids_[byte] = *id;
      bytes_[*id] = static_cast<char>(byte);
    }
    // transformers rebuilds this class from its own settings, unless the model is Mistral's.
    if (files.model_type == "llama" &&
        files.config.text("tokenizer_class", "").starts_with("LlamaTokenizer")) {
      strips_space_ = files.config.flag("add_prefix_space", true);
      if (strips_space_)
        prefix_ = files.config.flag("legacy", false) ? Prefix::kAlways : Prefix::kFirst;
    } else {
      read_steps(files.description);
    }
  }

  void encode(std::string_view text, bool opens, Tokens& tokens) const override {
    static const Regex space(" ");
    std::string marked = space.replace(text, kSpaceMark);
    const bool wanted = prefix_ == Prefix::kAlways || (prefix_ == Prefix::kFirst && opens);
    if (prefix_ == Prefix::kEvenBeforeSpace || (wanted && !marked.starts_with(kSpaceMark)))
      marked.insert(0, kSpaceMark);
    Tokens pieces;
    for (std::size_t at = 0; at < marked.size();) {
      const std::string character = marked.substr(at, decode_utf8(marked, at).size);
      at += character.size();
      if (const auto id = merges_.id_of(character)) {
        pieces.push_back(*id);
      } else {
        for (const char byte : character)
          pieces.push_back(byte_ids_[static_cast<unsigned char>(byte)]);
      }
    }
    merges_.join(pieces, tokens);
  }

  [[nodiscard]] std::string decode(const Tokens& tokens, bool opens) const override {
    static const Regex mark(kSpaceMark);
    std::string text;
    std::string bytes;
    // One bad byte spoils its whole run, as in transformers.
    const auto end_run = [&] {
      const bool valid = valid_utf8(bytes) == bytes;
      for (const char byte : bytes) text += valid ? std::string(1, byte) : "\uFFFD";
      bytes.clear();
    };
    for (const Token token : tokens) {
      if (const auto byte = bytes_.find(token); byte != bytes_.end()) {
        bytes += byte->second;
      } else if (const std::string_view piece = merges_.spelling_of(token); !piece.empty()) {
        end_run();
        text += mark.replace(piece, " ");
      }
    }
    end_run();
    return opens && strips_space_ && text.starts_with(' ') ? text.substr(1) : text;
  }

  [[nodiscard]] std::string bytes_of(Token token) const override {
    const auto byte = bytes_.find(token);
    return byte != bytes_.end() ? std::string(1, byte->second) : decode({token}, false);
  }

 private:
  // Which stretches between added tokens get a space before them.
  enum class Prefix { kNever, kFirst, kAlways, kEvenBeforeSpace };

  void read_steps(const JsonFile& file) {
    strips_space_ = file.text("/decoder/decoders/3/type", "") == "Strip";
    const bool marks_first = file.text("/normalizer/normalizers/0/type", "") == "Prepend";
    if (marks_first && !file.has("pre_tokenizer")) {
      prefix_ = Prefix::kEvenBeforeSpace;
    } else if (file.text("/pre_tokenizer/type", "") == "Metaspace" && !file.has("normalizer") &&
               !file.flag("/pre_tokenizer/split", true)) {
      const std::string scheme = file.text("/pre_tokenizer/prepend_scheme", "always");
      if (scheme != "never") prefix_ = scheme == "first" ? Prefix::kFirst : Prefix::kAlways;
    } else {
      file.refuse("its way of marking spaces is not supported; run the model with cled.torch");
    }
  }

  Merges merges_;
  std::array<Token, 256> byte_ids_{};
  std::unordered_map<Token, char> bytes_;
  Prefix prefix_ = Prefix::kNever;
  bool strips_space_ = false;
};

}  // namespace

std::unique_ptr<Codec> load_metaspace_codec(const TokenizerFiles& files) {
  return std::make_unique<MetaspaceCodec>(files);
}

}  // namespace cled::lab
