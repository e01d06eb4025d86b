#include "lab/runtime/tokenizer/tokenizer.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/utf8.h"
#include "cled/error.h"
#include "lab/runtime/checkpoint/json_whole.h"
#include "lab/runtime/model/load.h"
#include "lab/runtime/tokenizer/regex.h"

namespace cled::lab {
namespace {

using nlohmann::json;

constexpr std::string_view kSpaces = " \t\n\v\f\r";

// An input that gives few tokens, such as one of spaces, is still cut past the larger of these.
constexpr std::size_t kAlwaysReadBytes = std::size_t{256} << 10;
constexpr std::size_t kMostBytesPerToken = 32;

// The tokens that tokenizer.json puts before a text, such as Llama 3's mark of the beginning.
Tokens declared_opening(const JsonFile& description) {
  Tokens opening;
  for (const char* place : {"/post_processor", "/post_processor/processors/1"}) {
    const json* step = description.find(place);
    if (step == nullptr || !step->contains("single")) continue;
    description.read([&](const json& /*root*/) {
      for (const json& part : step->at("single")) {
        if (!part.contains("SpecialToken")) break;
        const auto name = part.at("SpecialToken").at("id").get<std::string>();
        opening.push_back(whole<Token>(step->at("special_tokens").at(name).at("ids").at(0)));
      }
    });
  }
  return opening;
}

}  // namespace

Tokenizer::Tokenizer(const std::filesystem::path& folder, bool use_chat_template) {
  const JsonFile config(folder / "config.json");
  const Architecture architecture = require_supported(config);
  const TokenizerFiles files{folder, config.text("model_type"),
                             JsonFile::optional(folder / "tokenizer_config.json"),
                             JsonFile::optional(folder / "tokenizer.json")};
  if (architecture == Architecture::kT5 || architecture == Architecture::kMarian) {
    codec_ = architecture == Architecture::kT5 ? load_t5_codec(files) : load_marian_codec(files);
    tidies_spaces_ = files.config.flag("clean_up_tokenization_spaces", false);
  } else if (files.description.flag("/model/byte_fallback", false)) {
    codec_ = load_metaspace_codec(files);
  } else {
    codec_ = load_byte_pair_codec(files);
  }
  read_added_tokens(files);

  if (architecture == Architecture::kBart) opening_ = {id_of("<s>", files)};
  if (architecture != Architecture::kLlama) {
    closing_ = {id_of("</s>", files)};
  } else {
    opening_ = declared_opening(files.description);
    if (use_chat_template) chat_ = read_chat_template(files);
  }
  frame_ = frame_of(chat_template());
}

void Tokenizer::read_added_tokens(const TokenizerFiles& files) {
  for (const AddedToken& token : codec_->added) added_[token.id] = token;
  const auto add = [this](const json& token, Token id) {
    added_[id] = {token.at("content").get<std::string>(), id, token.value("special", false),
                  token.value("lstrip", false), token.value("rstrip", false)};
  };
  if (const json* tokens = files.config.find("added_tokens_decoder")) {
    files.config.read([&](const json& /*root*/) {
      for (const auto& item : tokens->items())
        add(item.value(), whole<Token>(json::parse(item.key())));
    });
  }
  if (const json* tokens = files.description.find("added_tokens")) {
    files.description.read([&](const json& /*root*/) {
      for (const json& token : *tokens) add(token, whole<Token>(token.at("id")));
    });
  }
  std::erase_if(added_, [](const auto& entry) { return entry.second.content.empty(); });
  for (const auto& entry : added_) {
    const char initial = entry.second.content.front();
    if (added_initials_.find(initial) == std::string::npos) added_initials_ += initial;
  }
}

Token Tokenizer::id_of(std::string_view added_token, const TokenizerFiles& files) const {
  const AddedToken* token = longest_added_token(added_token);
  if (token == nullptr) {
    throw Error(fmt::format("{}: the tokeniser lacks {}; get the model's own tokeniser files",
                            files.folder.string(), added_token));
  }
  return token->id;
}

const AddedToken* Tokenizer::longest_added_token(std::string_view text) const {
  const AddedToken* longest = nullptr;
  for (const auto& entry : added_) {
    const AddedToken& token = entry.second;
    if (text.starts_with(token.content) &&
        (longest == nullptr || token.content.size() > longest->content.size()))
      longest = &token;
  }
  return longest;
}

void Tokenizer::append(std::string_view text, bool opens, Tokens& tokens) const {
  for (std::size_t at = 0;
       (at = text.find_first_of(added_initials_, at)) != std::string_view::npos;) {
    const AddedToken* token = longest_added_token(text.substr(at));
    if (token == nullptr) {
      ++at;
      continue;
    }
    std::string_view plain = text.substr(0, at);
    if (token->takes_space_before) plain = plain.substr(0, plain.find_last_not_of(kSpaces) + 1);
    if (!plain.empty()) codec_->encode(plain, opens, tokens);
    opens = false;
    tokens.push_back(token->id);
    text.remove_prefix(std::exchange(at, 0) + token->content.size());
    if (token->takes_space_after)
      text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpaces)));
  }
  if (!text.empty()) codec_->encode(text, opens, tokens);
}

Tokenizer::Frame Tokenizer::frame_of(const ChatTemplate* chat) const {
  Frame frame;
  if (chat != nullptr) {
    frame.chat = *chat;
  } else {
    frame.head = frame.opening = opening_;
  }
  append(frame.chat.before, true, frame.head);
  append(frame.chat.after, false, frame.tail);
  frame.tail.insert(frame.tail.end(), closing_.begin(), closing_.end());
  return frame;
}

// Tokenising takes hundreds of times a text's size in memory, so it reads ever longer beginnings
// until one has tokens to spare. Those absorb whatever cutting a word changes.
Tokenizer::Encoded Tokenizer::encode_in(const Frame& frame, std::string_view text,
                                        std::size_t max_tokens) const {
  constexpr std::size_t kSpareTokens = 64;
  const std::size_t most_bytes = std::max(kAlwaysReadBytes, kMostBytesPerToken * max_tokens);
  if (frame.chat.trims) text = trimmed(text);
  for (std::size_t bytes = 8 * (max_tokens + kSpareTokens);; bytes *= 2) {
    const std::string_view part = text.substr(0, std::min(bytes, most_bytes));
    Tokens tokens = frame.opening;
    append(frame.chat.before + valid_utf8(part) + frame.chat.after, true, tokens);
    tokens.insert(tokens.end(), closing_.begin(), closing_.end());
    const bool whole = part.size() == text.size();
    const bool enough = tokens.size() >= max_tokens + frame.tail.size() + kSpareTokens;
    if (!whole && !enough && bytes < most_bytes) continue;
    if (tokens.size() <= max_tokens) return {std::move(tokens), !whole};
    if (frame.size() >= max_tokens) {
      throw Error(fmt::format(
          "the special tokens around an input take {} tokens; raise --max-input", frame.size()));
    }
    tokens.resize(max_tokens - frame.tail.size());
    tokens.insert(tokens.end(), frame.tail.begin(), frame.tail.end());
    return {std::move(tokens), true};
  }
}

Tokenizer::Encoded Tokenizer::encode(std::string_view text, std::size_t max_tokens) const {
  return encode_in(frame_, text, max_tokens);
}

Tokens Tokenizer::encode_as(ChatFamily family, std::string_view text,
                            std::size_t max_tokens) const {
  const ChatTemplate chat = ChatTemplate::of(family);
  const Frame frame = frame_of(family == ChatFamily::kNone ? nullptr : &chat);
  const std::size_t for_text = std::max(max_tokens, frame_.size() + 1) - frame_.size();
  return encode_in(frame, text, frame.size() + for_text).tokens;
}

std::string Tokenizer::bytes_of(Token token) const {
  const auto added = added_.find(token);
  return added != added_.end() ? added->second.content : codec_->bytes_of(token);
}

std::string Tokenizer::decode(const Tokens& tokens) const {
  std::string text;
  Tokens plain;
  for (const Token token : tokens) {
    const auto added = added_.find(token);
    if (added == added_.end()) {
      plain.push_back(token);
    } else if (!added->second.special) {
      text += codec_->decode(std::exchange(plain, {}), text.empty()) + added->second.content;
    }
  }
  text = valid_utf8(text + codec_->decode(plain, text.empty()));
  if (tidies_spaces_) {
    static const Regex before_signs(" ([.?!,])");
    static const Regex around_apostrophes(" ' ");
    static const Regex before_clitics(" (n't|'m|'s|'ve|'re)");
    text = before_clitics.replace(around_apostrophes.replace(before_signs.replace(text, "$1"), "'"),
                                  "$1");
  }
  return text;
}

}  // namespace cled::lab
