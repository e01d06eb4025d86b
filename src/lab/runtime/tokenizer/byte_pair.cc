#include <fmt/core.h>
#include <utf8proc.h>

#include <array>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/utf8.h"
#include "cled/error.h"
#include "lab/runtime/tokenizer/codec.h"
#include "lab/runtime/tokenizer/merges.h"
#include "lab/runtime/tokenizer/regex.h"

namespace cled::lab {
namespace {

using nlohmann::json;

constexpr std::string_view kGpt2Words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

constexpr std::string_view kQwenWords =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

// Vocabularies spell each byte as a visible character.
constexpr std::array<char32_t, 256> kByteCharacters = [] {
  std::array<char32_t, 256> characters{};
  char32_t spare = 256;
  for (char32_t byte = 0; byte < 256; ++byte) {
    characters[byte] =
        (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD) ? byte : spare++;
  }
  return characters;
}();

std::string spelled(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes)
    append_utf8(text, kByteCharacters[static_cast<unsigned char>(byte)]);
  return text;
}

// Unicode's form NFC, of valid UTF-8.
std::string composed(const std::string& text) {
  utf8proc_uint8_t* bytes = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(bytes, std::free);
  if (size < 0)
    throw Error(fmt::format("the text cannot be normalised: {}", utf8proc_errmsg(size)));
  return {bytes, bytes + size};
}

class BytePairCodec final : public Codec {
 public:
  explicit BytePairCodec(const TokenizerFiles& files)
      : merges_(files.description.has("model") ? Merges(files.description) : Merges(files.folder)) {
    const bool described = files.description.has("model");
    if (described) read_steps(files.description);
    for (const char* name : {"<s>", "</s>", "<pad>", "<unk>", "<|endoftext|>"}) {
      if (const auto id = merges_.id_of(name); id && !described) added.push_back({name, *id});
    }
    // transformers rebuilds these classes with their own steps, whatever tokenizer.json says.
    const std::string kind = files.config.text("tokenizer_class", "");
    if (kind.starts_with("Qwen2Tokenizer")) {
      splitters_ = {Regex(kQwenWords)};
      composes_ = true;
    } else if (!described || kind.starts_with("GPT2Tokenizer")) {
      splitters_ = {Regex(kGpt2Words)};
    }
    prefix_space_ = files.config.flag("add_prefix_space", false);
  }

  void encode(std::string_view text, bool /*opens*/, Tokens& tokens) const override {
    std::string spaced(prefix_space_ && !text.starts_with(' ') ? 1 : 0, ' ');
    spaced += text;
    split(composes_ ? composed(spaced) : spaced, 0, tokens);
  }

  [[nodiscard]] std::string decode(const Tokens& tokens, bool /*opens*/) const override {
    std::string bytes;
    for (const Token token : tokens) bytes += bytes_of(token);
    return valid_utf8(bytes);
  }

  [[nodiscard]] std::string bytes_of(Token token) const override {
    std::string bytes;
    const std::string_view spelling = merges_.spelling_of(token);
    for (std::size_t at = 0; at < spelling.size();) {
      const CodePoint point = decode_utf8(spelling, at);
      bytes += static_cast<char>(std::ranges::find(kByteCharacters, point.code) -
                                 kByteCharacters.begin());
      at += point.size;
    }
    return bytes;
  }

 private:
  void read_steps(const JsonFile& file) {
    const auto refuse = [&file](const std::string& part) {
      file.refuse(
          fmt::format("{} is not supported; use a model with a byte-level BPE tokeniser", part));
    };
    if (file.text("/decoder/type", "") != "ByteLevel")
      refuse("the decoder " + file.text("/decoder/type", "null"));
    composes_ = file.text("/normalizer/type", "") == "NFC";
    if (file.has("normalizer") && !composes_)
      refuse("the normalizer " + file.text("/normalizer/type"));
    whole_words_first_ = file.flag("/model/ignore_merges", false);
    file.read([&](const json& root) {
      const auto add_splitter = [&](const json& step) {
        const auto type = step.at("type").get<std::string>();
        if (type == "ByteLevel") {
          if (step.value("use_regex", true)) splitters_.emplace_back(kGpt2Words);
        } else if (type == "Digits") {
          splitters_.emplace_back(step.value("individual_digits", false) ? R"(\p{N})"
                                                                         : R"(\p{N}+)");
        } else if (type == "Split" && step.at("behavior") == "Isolated") {
          splitters_.emplace_back(step.at("pattern").at("Regex").get<std::string>());
        } else {
          refuse("the pre-tokeniser " + type);
        }
      };
      const json& steps = root.at("pre_tokenizer");
      if (!steps.contains("pretokenizers")) return add_splitter(steps);
      for (const json& step : steps.at("pretokenizers")) add_splitter(step);
    });
  }

  void split(std::string_view text, std::size_t step, Tokens& tokens) const {
    if (step == splitters_.size()) return encode_word(text, tokens);
    splitters_[step].split(text, [&](std::string_view part) { split(part, step + 1, tokens); });
  }

  void encode_word(std::string_view word, Tokens& tokens) const {
    if (const auto whole = whole_words_first_ ? merges_.id_of(spelled(word)) : std::nullopt)
      return tokens.push_back(*whole);
    Tokens pieces;
    for (const char byte : word) {
      if (const auto id = merges_.id_of(spelled({&byte, 1}))) pieces.push_back(*id);
    }
    merges_.join(pieces, tokens);
  }

  Merges merges_;
  std::vector<Regex> splitters_;
  bool composes_ = false;
  bool prefix_space_ = false;
  bool whole_words_first_ = false;
};

}  // namespace

std::unique_ptr<Codec> load_byte_pair_codec(const TokenizerFiles& files) {
  return std::make_unique<BytePairCodec>(files);
}

}  // namespace cled::lab
