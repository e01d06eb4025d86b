#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>
#include <queue>
#include <unordered_map>

#include "base/utf8.h"
#include "cled/error.h"
#include "lab/runtime/checkpoint/json_whole.h"
#include "lab/runtime/tokenizer/codec.h"
#include "lab/runtime/tokenizer/regex.h"
#include "records/line_reader.h"

namespace cled::lab {
namespace {

using nlohmann::json;

constexpr std::string_view kGpt2Words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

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

class BytePairCodec final : public Codec {
 public:
  explicit BytePairCodec(const TokenizerFiles& files) {
    if (files.description.has("model")) {
      read_description(files.description);
    } else {
      read_vocabulary_and_merges(files.folder);
    }
    // transformers rebuilds these classes with GPT-2's splitting, whatever tokenizer.json says.
    if (!files.description.has("model") ||
        files.config.text("tokenizer_class", "").starts_with("GPT2Tokenizer")) {
      splitters_ = {Regex(kGpt2Words)};
    }
    prefix_space_ = files.config.flag("add_prefix_space", false);
    for (const auto& entry : ids_) spellings_[entry.second] = entry.first;
  }

  void encode(std::string_view text, Tokens& tokens) const override {
    split(prefix_space_ && !text.starts_with(' ') ? ' ' + std::string(text) : std::string(text), 0,
          tokens);
  }

  [[nodiscard]] std::string decode(const Tokens& tokens) const override {
    std::string bytes;
    for (const Token token : tokens) {
      const auto found = spellings_.find(token);
      const std::string_view spelling =
          found != spellings_.end() ? found->second : std::string_view();
      for (std::size_t at = 0; at < spelling.size();) {
        const CodePoint point = decode_utf8(spelling, at);
        bytes += static_cast<char>(std::ranges::find(kByteCharacters, point.code) -
                                   kByteCharacters.begin());
        at += point.size;
      }
    }
    return valid_utf8(bytes);
  }

 private:
  struct Merge {
    std::size_t rank;
    Token result;
  };

  static std::uint64_t pair_key(Token left, Token right) {
    return std::uint64_t{left} << 32 | right;
  }

  bool add_merge(const std::string& left, const std::string& right) {
    if (!ids_.contains(left) || !ids_.contains(right) || !ids_.contains(left + right)) return false;
    merges_.emplace(pair_key(ids_[left], ids_[right]), Merge{merges_.size(), ids_[left + right]});
    return true;
  }

  bool add_merge(std::string_view both) {
    const std::size_t space = both.find(' ');
    return add_merge(std::string(both.substr(0, space)), std::string(both.substr(space + 1)));
  }

  void read_vocabulary_and_merges(const std::filesystem::path& folder) {
    JsonFile(folder / "vocab.json").read([this](const json& root) { read_wholes(root, ids_); });
    const std::string file = folder / "merges.txt";
    records::for_each_line_of(file, [&](std::string_view line, std::size_t number) {
      if (!line.starts_with("#version") && !add_merge(line)) {
        throw Error(fmt::format(
            "{}:{}: vocab.json lacks this pair; get both files of one tokeniser", file, number));
      }
    });
    for (const char* name : {"<s>", "</s>", "<pad>", "<unk>", "<|endoftext|>"}) {
      if (ids_.contains(name)) added.push_back({name, ids_[name]});
    }
  }

  void read_description(const JsonFile& file) {
    const auto refuse = [&file](const std::string& part) {
      file.refuse(
          fmt::format("{} is not supported; use a model with a byte-level BPE tokeniser", part));
    };
    if (file.text("/model/type", "BPE") != "BPE")
      refuse("the tokeniser " + file.text("/model/type"));
    if (file.text("/decoder/type", "") != "ByteLevel")
      refuse("the decoder " + file.text("/decoder/type", "null"));
    if (file.has("normalizer")) refuse("the normalizer " + file.text("/normalizer/type"));
    whole_words_first_ = file.flag("/model/ignore_merges", false);
    file.read([&](const json& root) {
      read_wholes(root.at("model").at("vocab"), ids_);
      for (const json& merge : root.at("model").at("merges")) {
        const bool known = merge.is_string() ? add_merge(merge.get<std::string>())
                                             : add_merge(merge.at(0).get<std::string>(),
                                                         merge.at(1).get<std::string>());
        if (!known) file.refuse_as_damaged("a merge is not in the vocabulary");
      }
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

  // A heap of candidate merges over a linked list, so that an endless word takes n log n.
  void encode_word(std::string_view word, Tokens& tokens) const {
    if (whole_words_first_) {
      if (const auto whole = ids_.find(spelled(word)); whole != ids_.end())
        return tokens.push_back(whole->second);
    }
    struct Part {
      Token token;
      std::size_t previous;
      std::size_t next;  // 0 once it has been merged away.
    };
    std::vector<Part> parts;
    for (const char byte : word) {
      const auto id = ids_.find(spelled({&byte, 1}));
      if (id != ids_.end()) parts.push_back({id->second, parts.size() - 1, parts.size() + 1});
    }
    const auto merge_at = [&](std::size_t at) -> const Merge* {
      if (at >= parts.size() || parts[at].next == 0 || parts[at].next == parts.size())
        return nullptr;
      const auto merge = merges_.find(pair_key(parts[at].token, parts[parts[at].next].token));
      return merge != merges_.end() ? &merge->second : nullptr;
    };
    using Candidate = std::pair<std::size_t, std::size_t>;  // Rank and place.
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
    const auto offer = [&](std::size_t at) {
      if (const Merge* merge = merge_at(at)) candidates.emplace(merge->rank, at);
    };
    for (std::size_t at = 0; at < parts.size(); ++at) offer(at);
    while (!candidates.empty()) {
      const auto [rank, at] = candidates.top();
      candidates.pop();
      const Merge* merge = merge_at(at);
      if (merge == nullptr || merge->rank != rank) continue;
      parts[at].token = merge->result;
      parts[at].next = std::exchange(parts[parts[at].next].next, 0);
      if (parts[at].next < parts.size()) parts[parts[at].next].previous = at;
      offer(parts[at].previous);
      offer(at);
    }
    for (std::size_t at = 0; at < parts.size(); at = parts[at].next)
      tokens.push_back(parts[at].token);
  }

  std::unordered_map<std::string, Token> ids_;
  std::unordered_map<Token, std::string> spellings_;
  std::unordered_map<std::uint64_t, Merge> merges_;
  std::vector<Regex> splitters_;
  bool prefix_space_ = false;
  bool whole_words_first_ = false;
};

}  // namespace

std::unique_ptr<Codec> load_byte_pair_codec(const TokenizerFiles& files) {
  return std::make_unique<BytePairCodec>(files);
}

}  // namespace cled::lab
