#include "lab/runtime/tokenizer/tokenizer.h"

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/utf8.h"
#include "cled/error.h"
#include "fuzz/targets.h"
#include "lab/runtime/jinja/template.h"

namespace cled::fuzz {
namespace {

const std::filesystem::path kModels = CLED_ROOT "/tests/data/models";

void encode_and_decode(const lab::Tokenizer& tokenizer, std::string_view input) {
  lab::Tokens tokens = tokenizer.encode(input, 256).tokens;
  require(tokens.size() <= 256, "inputs are cut");
  // A faulty model may write any token.
  for (const char byte : input.substr(0, 64)) tokens.push_back(3 * static_cast<std::uint8_t>(byte));
  const std::string output = tokenizer.decode(tokens);
  require(output == valid_utf8(output), "outputs are valid UTF-8");
}

void render_template(std::string_view source) try {
  const nlohmann::json turn = {{"role", "user"}, {"content", "Hello"}};
  lab::jinja::render(source, {{"messages", {turn, turn}}, {"add_generation_prompt", true}});
} catch (const Error&) {
}

void load_with(const std::filesystem::path& model, const char* file, std::string_view bytes) try {
  for (const char* name : {"config.json", "tokenizer_config.json"})
    put_scratch_file(model / name, read_file(kModels / model / name, 1 << 20));
  encode_and_decode({put_scratch_file(model / file, bytes), false}, "It's 12 o'clock, café <s>語");
} catch (const Error&) {
}

}  // namespace

// The bytes are a chat template or a tokeniser's file if they begin like one, and otherwise a text.
void tokenizer(std::string_view bytes) {
  if (bytes.starts_with("{%") || bytes.starts_with("{{")) return render_template(bytes);
  if (bytes.starts_with('{')) {
    const std::array models = {"bart", "llama", "mistral", "qwen2"};
    return load_with(models[bytes.size() % models.size()], "tokenizer.json", bytes);
  }
  if (bytes.starts_with('\n')) return load_with("t5-plain", "spiece.model", bytes);
  static const std::array<lab::Tokenizer, 7> tokenizers = {{{kModels / "llama3", true},
                                                            {kModels / "mistral", true},
                                                            {kModels / "qwen2", true},
                                                            {kModels / "bart", true},
                                                            {kModels / "llama", true},
                                                            {kModels / "marian", true},
                                                            {kModels / "t5-gated", true}}};
  for (const lab::Tokenizer& each : tokenizers) encode_and_decode(each, bytes);
}

}  // namespace cled::fuzz
