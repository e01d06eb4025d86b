#pragma once

#include <string>

#include "cled/detector.h"
#include "records/record.h"
#include "training/evaluation.h"

// What several commands say alike.
namespace cled::cli {

// A text's name, with its turn and channel if a log gives it several. Printable.
std::string label_of(const records::Record& record);
// What a log says of a text, as JSON members with a comma before each. Nothing for a plain record.
std::string origin_as_json(const records::Record& record);

std::string evaluation_table(const training::Evaluation& evaluation);

// The members of a JSON object, without its braces.
std::string evaluation_json_members(const training::Evaluation& evaluation);

}  // namespace cled::cli
