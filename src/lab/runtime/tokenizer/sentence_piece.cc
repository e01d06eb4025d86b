#include <fmt/core.h>
#include <openssl/evp.h>
#include <sentencepiece_processor.h>

#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/files.h"
#include "cled/error.h"
#include "lab/runtime/checkpoint/json_whole.h"
#include "lab/runtime/tokenizer/codec.h"
#include "lab/runtime/tokenizer/regex.h"
#include "lab/runtime/tokenizer/unigram.h"

namespace cled::lab {
namespace {

using nlohmann::json;
using sentencepiece::SentencePieceProcessor;

void load(SentencePieceProcessor& processor, const std::string& model,
          const std::filesystem::path& file) {
  if (!processor.LoadFromSerializedProto(model).ok()) {
    throw Error(
        fmt::format("{}: not a SentencePiece model; get a whole copy of the file", file.string()));
  }
}

std::string with_spaces(std::string_view pieces) {
  static const Regex word_mark("\u2581");
  return word_mark.replace(pieces, " ");
}

// A length-delimited field of a protocol buffer.
std::string field(int number, std::string_view bytes) {
  std::string out(1, static_cast<char>(number << 3 | 2));
  std::size_t size = bytes.size();
  for (; size >= 0x80; size >>= 7) out += static_cast<char>(size | 0x80);
  return (out += static_cast<char>(size)).append(bytes);
}

std::string from_base64(const std::string& text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()),
                                   static_cast<int>(text.size()));
  const std::size_t padding = text.size() - (text.find_last_not_of('=') + 1);
  return bytes.substr(0, size < 0 ? 0 : static_cast<std::size_t>(size) - padding);
}

// transformers 5 saves only tokenizer.json, which holds all the parts of SentencePiece's
// ModelProto.
std::string model_from(const JsonFile& description) {
  std::string model;
  description.read([&](const json& root) {
    const json& vocabulary = root.at("model").at("vocab");
    for (std::size_t id = 0; id < vocabulary.size(); ++id) {
      const auto score = vocabulary.at(id).at(1).get<float>();
      std::string piece = field(1, vocabulary.at(id).at(0).get<std::string>()) + "\x15";
      piece.append(reinterpret_cast<const char*>(&score), sizeof score);
      model += field(1, root.at("model").at("unk_id") == id ? piece + "\x18\x02" : piece);
    }
  });
  const std::string in_sequence =
      description.text("/normalizer/normalizers/0/precompiled_charsmap", "");
  return model + field(3, field(2, from_base64(description.text("/normalizer/precompiled_charsmap",
                                                                in_sequence.c_str()))));
}

class T5Codec final : public Codec {
 public:
  explicit T5Codec(const TokenizerFiles& files) {
    const auto file = files.folder / "spiece.model";
    if (!exists(file) && files.description.has("model")) {
      load(processor_, model_from(files.description), files.folder / "tokenizer.json");
      return;
    }
    load(processor_, read_file(file, kMaxJsonFileBytes), file);
    const auto size = static_cast<Token>(processor_.GetPieceSize());
    for (int id = 0; id < processor_.GetPieceSize(); ++id) {
      if (processor_.IsControl(id) || processor_.IsUnknown(id))
        added.push_back({processor_.IdToPiece(id), static_cast<Token>(id)});
    }
    const auto sentinels =
        static_cast<Token>(std::clamp(files.config.number("extra_ids", 100), 0.0F, 1e4F));
    for (Token i = 0; i < sentinels; ++i)
      added.push_back({fmt::format("<extra_id_{}>", i), size + sentinels - 1 - i});
  }

  void encode(std::string_view text, bool /*opens*/, Tokens& tokens) const override {
    // transformers splits at all white space, also at what the model's normaliser would keep.
    static const Regex space(R"([^\S \x0b\x{180e}])");
    encode_unigram(processor_, space.replace(text, " "), tokens);
  }

  [[nodiscard]] std::string decode(const Tokens& tokens, bool /*opens*/) const override {
    std::string pieces;
    for (const Token token : tokens) {
      if (token < static_cast<Token>(processor_.GetPieceSize()))
        pieces += processor_.IdToPiece(static_cast<int>(token));
    }
    const std::string text = with_spaces(pieces);
    return text.starts_with(' ') ? text.substr(1) : text;
  }

 private:
  SentencePieceProcessor processor_;
};

// source.spm cuts text into pieces, and vocab.json numbers the pieces of both languages.
class MarianCodec final : public Codec {
 public:
  explicit MarianCodec(const TokenizerFiles& files) {
    if (files.config.flag("separate_vocabs", false)) {
      files.config.refuse(
          "separate_vocabs is not supported; use a Marian model with one vocabulary");
    }
    const auto file = files.folder / "source.spm";
    load(processor_, read_file(file, kMaxJsonFileBytes), file);
    JsonFile(files.folder / "vocab.json").read([this](const json& root) {
      read_wholes(root, ids_);
      for (const char* name : {"<unk>", "</s>", "<pad>"})
        added.push_back({name, whole<Token>(root.at(name))});
    });
    for (const auto& entry : ids_) pieces_[entry.second] = entry.first;
  }

  void encode(std::string_view text, bool /*opens*/, Tokens& tokens) const override {
    const auto add = [&](const std::string& piece) {
      tokens.push_back(ids_.at(ids_.contains(piece) ? piece : "<unk>"));
    };
    if (const std::size_t end = text.find("<<");
        text.starts_with(">>") && end != std::string_view::npos) {
      add(std::string(text.substr(0, end + 2)));  // The target language.
      text.remove_prefix(end + 2);
    }
    for (const std::string& piece : processor_.EncodeAsPieces(text)) add(piece);
  }

  [[nodiscard]] std::string decode(const Tokens& tokens, bool /*opens*/) const override {
    static const Regex margins(R"(\A +| +\z)");
    std::string pieces;
    for (const Token token : tokens) {
      if (const auto piece = pieces_.find(token); piece != pieces_.end()) pieces += piece->second;
    }
    return margins.replace(with_spaces(pieces), "");
  }

 private:
  SentencePieceProcessor processor_;
  std::unordered_map<std::string, Token> ids_;
  std::unordered_map<Token, std::string> pieces_;
};

}  // namespace

std::unique_ptr<Codec> load_t5_codec(const TokenizerFiles& files) {
  return std::make_unique<T5Codec>(files);
}

std::unique_ptr<Codec> load_marian_codec(const TokenizerFiles& files) {
  return std::make_unique<MarianCodec>(files);
}

}  // namespace cled::lab
