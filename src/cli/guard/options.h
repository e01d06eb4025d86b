#pragma once

#include <memory>
#include <string>

#include "cled/detector.h"
#include "cled/features.h"
#include "cli/common/program.h"
#include "detector/model.h"
#include "records/stream.h"

// Options that several commands share.
namespace cled::cli {

void add_source_options(CLI::App& command, records::Source& source);
void add_detector_option(CLI::App& command, std::string& name_or_file);
void add_sensitivity_options(CLI::App& command, Sensitivity& sensitivity);
void add_feature_set_option(CLI::App& command, FeatureSet& set);

// The value of --detector. Throws Error.
std::shared_ptr<const detail::DetectorModel> open_detector(const std::string& name_or_file);

}  // namespace cled::cli
