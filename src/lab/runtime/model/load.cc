#include "lab/runtime/model/load.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "lab/runtime/checkpoint/json_whole.h"
#include "lab/runtime/model/loader.h"

namespace cled::lab {
namespace {

using nlohmann::json;

SpecialTokens read_special_tokens(const JsonFile& file, const Model& model) {
  const auto list = [&](const json* value) {
    if (value == nullptr) return Tokens();
    Tokens tokens = value->is_array() ? wholes<Token>(*value) : Tokens{whole<Token>(*value)};
    for (const Token token : tokens) {
      if (token >= model.vocabulary())
        file.refuse_as_damaged(fmt::format("the token {} is outside the vocabulary", token));
    }
    return tokens;
  };
  const auto first = [&](const char* key) {
    const Tokens tokens = list(file.find(key));
    return tokens.empty() ? std::optional<Token>() : tokens.front();
  };

  SpecialTokens special;
  file.read([&](const json& /*root*/) {
    special.ends = list(file.find("eos_token_id"));
    special.forced_first = first("forced_bos_token_id");
    special.forced_last = first("forced_eos_token_id");
    if (const json* banned = file.find("bad_words_ids")) {
      for (const json& words : *banned) special.banned.push_back(list(&words));
    }
    if (!model.encoder) return;
    const std::optional<Token> start = file.has("decoder_start_token_id")
                                           ? first("decoder_start_token_id")
                                           : first("bos_token_id");
    if (!start) file.refuse("there is no decoder_start_token_id; add it");
    special.decoder_start = *start;
  });
  std::erase_if(special.banned, [&](const Tokens& words) {
    return words.empty() || (words.size() == 1 && std::ranges::count(special.ends, words[0]) > 0);
  });
  special.renormalize = file.flag("renormalize_logits", false);
  return special;
}

}  // namespace

Architecture require_supported(const JsonFile& config) {
  const std::string type = config.text("model_type");
  if (type == "t5") return Architecture::kT5;
  if (type == "marian") return Architecture::kMarian;
  if (type == "bart") return Architecture::kBart;
  const std::vector<std::string_view> llamas = llama_model_types();
  if (std::ranges::count(llamas, type) > 0) return Architecture::kLlama;
  config.refuse(
      fmt::format("the architecture \"{}\" is not supported; use one of t5, marian, bart, {}, or "
                  "run the model with cled.torch",
                  type, fmt::join(llamas, ", ")));
}

std::unique_ptr<const Model> load_model(const std::filesystem::path& folder,
                                        const Progress& progress) {
  const Architecture architecture = require_supported(JsonFile(folder / "config.json"));
  auto model = std::make_unique<Model>();
  Loader loader(folder, *model, progress);
  if (architecture == Architecture::kT5) {
    load_t5(loader);
  } else if (architecture == Architecture::kLlama) {
    load_llama(loader);
  } else {
    load_bart(loader, architecture == Architecture::kMarian);
  }
  const auto generation = folder / "generation_config.json";
  model->special =
      read_special_tokens(exists(generation) ? JsonFile(generation) : loader.config, *model);
  return model;
}

}  // namespace cled::lab
