#pragma once

#include <CLI/App.hpp>
#include <string>

#include "lab/campaign/results.h"
#include "lab/campaign/subject.h"
#include "lab/faults/population.h"

// Options that several of the lab's commands share.
namespace cled::cli {

CLI::Option* add_count(CLI::App& command, const std::string& name, std::size_t& value, const std::string& help,
                       std::size_t least, std::size_t most);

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
