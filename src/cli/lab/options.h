#pragma once

#include <CLI/App.hpp>
#include <string>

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
void add_manner_options(CLI::App& command, lab::Manner& manner);
// With the manner.
void add_selection_options(CLI::App& command, lab::Selection& selection);

void print_summary(const lab::Results& results, const std::string& folder);

}  // namespace cled::cli
