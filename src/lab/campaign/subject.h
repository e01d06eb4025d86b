#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "lab/campaign/inputs.h"
#include "lab/campaign/output.h"
#include "lab/faults/memory.h"
#include "lab/faults/trials.h"
#include "lab/runtime/checkpoint/hub.h"
#include "lab/runtime/tokenizer/tokenizer.h"

namespace cled::lab {

// All that decides an output, beside the input and the fault.
struct Settings {
  std::string model;  // A folder or a hub name.
  std::string prefix;
  std::size_t max_input = 0;  // Tokens; 0 is the model's usual limit.
  bool chat_template = true;
  Search search;
  std::uint64_t seed = 0;
  bool exact = false;    // Run even the trials that is_negligible() clears.
  bool replies = false;  // Give each output as a chat server's reply too.
};

// The model under test, with its tokeniser and settings.
class Subject {
 public:
  using Warn = std::function<void(std::string_view message)>;

  // `warn` hears of the first input that is cut. Throws Error.
  Subject(Settings settings, const Progress& progress, Warn warn);
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Search& search() const { return settings_.search; }
  [[nodiscard]] const Checkpoint& checkpoint() const { return checkpoint_; }
  [[nodiscard]] const Model& model() const { return *model_; }
  [[nodiscard]] const Tokenizer& tokenizer() const { return tokenizer_; }

  [[nodiscard]] Deployment deployment() const {
    return {model_.get(), tokenizer_.chat_template(), search().max_new};
  }

  // A digest of the checkpoint's files, wherever they lie. Reads them all the first time.
  [[nodiscard]] const std::string& fingerprint() const;

  // Throws Error.
  [[nodiscard]] Prompt prompt_for(const Input& input, Purpose purpose) const;

  // `patch` is that of the fault, and `baseline` that of the input. Throws Error.
  [[nodiscard]] Trial trial_of(const Input& input, const Baseline& baseline, const Fault& fault,
                               const Patch& patch) const;

  // Whether a batch of baselines that holds this much has room for one more.
  [[nodiscard]] bool has_room(std::span<const Prompt> batch, const Prompt& next) const;

  [[nodiscard]] Output output_of(const Input& input, const Trial& trial,
                                 const Effect& effect) const;

 private:
  void require_known(const Tokens& tokens) const;

  Settings settings_;
  Checkpoint checkpoint_;
  std::unique_ptr<const Model> model_;
  Tokenizer tokenizer_;
  MemoryPlan memory_;
  mutable std::string fingerprint_;
  mutable Warn warn_;  // Empty once it has been called.
};

}  // namespace cled::lab
