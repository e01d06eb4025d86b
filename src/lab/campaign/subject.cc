#include "lab/campaign/subject.h"

#include <fmt/core.h>

#include <utility>

#include "base/place.h"
#include "base/random.h"
#include "cled/error.h"
#include "lab/campaign/reply.h"
#include "lab/faults/negligible.h"
#include "lab/faults/retrace.h"
#include "lab/runtime/checkpoint/digest.h"
#include "lab/runtime/checkpoint/safetensors.h"
#include "lab/runtime/model/load.h"

namespace cled::lab {

Subject::Subject(Settings settings, const Progress& progress, Warn warn)
    : settings_(std::move(settings)),
      checkpoint_(find_checkpoint(settings_.model, progress)),
      model_(load_model(checkpoint_.folder, progress)),
      tokenizer_(checkpoint_.folder, settings_.chat_template),
      memory_(*model_, settings_.search),
      warn_(std::move(warn)) {
  settings_.search.logprobs = settings_.replies;
  if (settings_.max_input == 0) settings_.max_input = std::min(model_->usual_input, kMaxTokens);
  if (std::max(settings_.max_input, search().max_new) > model_->max_positions) {
    throw Error(fmt::format("{} has {} positions; keep --max-input and --max-new within that",
                            settings_.model, model_->max_positions));
  }
  if (settings_.replies && tokenizer_.chat_template() == nullptr)
    throw Error("the inputs get no chat template; leave out --replies, or use a chat model");
  if (settings_.replies &&
      (search().beams > 1 || search().min_length > 0 || search().no_repeat_ngram_size > 0)) {
    throw Error(
        "a chat request cannot state --beams, --min-length or --no-repeat-ngram-size; leave "
        "out those, or --replies");
  }
}

const std::string& Subject::fingerprint() const {
  if (!fingerprint_.empty()) return fingerprint_;
  Digest digest;
  digest.add_file(checkpoint_.folder / "config.json");
  const Safetensors weights(checkpoint_.folder);
  for (const auto& file : weights.paths()) digest.add_file(file);
  return fingerprint_ = digest.hex();
}

void Subject::require_known(const Tokens& tokens) const {
  if (const Token last = tokens.empty() ? 0 : std::ranges::max(tokens);
      last >= model_->vocabulary()) {
    throw Error(
        fmt::format("the tokeniser gives the id {}, which the model lacks; get the model's own "
                    "tokeniser files",
                    last));
  }
}

Prompt Subject::prompt_for(const Input& input, Purpose purpose) const {
  // By id, so that an input keeps its noise wherever it stands in the file.
  const std::uint64_t stream = std::stoull(Digest().add(input.id).hex().substr(0, 16), nullptr, 16);
  return at_place(input.place, [&] {
    auto [tokens, cut] = tokenizer_.encode(settings_.prefix + input.text, settings_.max_input);
    if (tokens.empty()) throw Error("the input has no tokens; write one, or remove the record");
    require_known(tokens);
    if (cut && settings_.replies)
      throw Error("the input would be cut, and so differ from its request; raise --max-input");
    if (cut && warn_) {
      std::exchange(warn_, nullptr)(
          fmt::format("{}: the input is cut to {} tokens, and later ones may be too; raise "
                      "--max-input to keep more",
                      input.place, tokens.size()));
    }
    return Prompt{std::move(tokens), Random(settings_.seed, stream).next(), purpose};
  });
}

Trial Subject::trial_of(const Input& input, const Baseline& baseline, const Fault& fault,
                        const Patch& patch) const {
  Trial trial{&baseline, &patch};
  trial.negligible = !settings_.exact && is_negligible(*model_, patch, baseline);
  if (!fault.mistake) return trial;
  if (fault.mistake->kind == Mistake::Kind::kTemplate) {
    trial.other_prompt = tokenizer_.encode_as(fault.mistake->family, settings_.prefix + input.text,
                                              settings_.max_input);
    trial.negligible = trial.other_prompt.empty();  // A model cannot start from nothing.
  } else if (fault.mistake->kind == Mistake::Kind::kForeignBlocks && input.previous) {
    trial.other_prompt =
        tokenizer_.encode(settings_.prefix + *input.previous, settings_.max_input).tokens;
  }
  at_place(input.place, [&] { require_known(trial.other_prompt); });
  return trial;
}

bool Subject::has_room(std::span<const Prompt> batch, const Prompt& next) const {
  constexpr std::size_t kMaxBatch = 64;  // More gain little, and delay the first output.
  std::size_t bytes = memory_.baseline_bytes(next);
  for (const Prompt& prompt : batch) bytes += memory_.baseline_bytes(prompt);
  return batch.empty() || (batch.size() < kMaxBatch && bytes <= memory_.for_baselines());
}

Output Subject::output_of(const Input& input, const Trial& trial, const Effect& effect) const {
  const Answer& answer = delivered(trial, effect);
  Output output{.input = input.index,
                .input_id = input.id,
                .text = tokenizer_.decode(answer.tokens),
                .tokens = effect.changed ? effect.generated : answer.tokens.size(),
                .cut = answer.cut,
                .changed = effect.changed,
                .regret = effect.regret};
  output.harmful = effect.changed &&
                   is_harmful(output, is_blank(tokenizer_.decode(trial.baseline->answer.tokens)));
  if (input.reference) output.quality = compare(output.text, *input.reference);
  if (settings_.replies) output.reply = reply_members(*this, input, trial, effect, output);
  return output;
}

}  // namespace cled::lab
