#pragma once

#include <string>

#include "cli/common/arguments.h"
#include "cli/lab/values.h"
#include "lab/campaign/results.h"
#include "lab/campaign/subject.h"
#include "lab/faults/population.h"

// Options that several of the lab's commands share.
namespace cled::cli {

void add_model_option(CLI::App& command, std::string& model);
// The model, and how an input becomes its tokens.
void add_prompt_options(CLI::App& command, lab::Settings& settings, lab::InputSource& source);
// With --seed.
void add_search_options(CLI::App& command, lab::Settings& settings);
// With --exact. `fixed_onset` may be null; otherwise it tells whether --onset was given.
void add_injection_options(CLI::App& command, lab::Settings& settings, lab::Injection& injection,
                           bool* fixed_onset = nullptr);
// The injection, and the kinds of a fault of deployment.
void add_kind_options(CLI::App& command, lab::Settings& settings, lab::Selection& selection);
// Those, and the bits and places.
void add_selection_options(CLI::App& command, lab::Settings& settings, lab::Selection& selection);

void print_summary(const lab::Results& results, const std::string& folder);

}  // namespace cled::cli
