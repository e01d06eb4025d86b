#pragma once

#include <string_view>

#include "logs/answers.h"
#include "logs/exchange.h"

namespace cled::logs {

// Adds the answers of a row of other people's logs, and gives the name of its layout: nothing if it
// has none that is known. Each row is recognised by itself, so a file may be cut anywhere.
std::string_view read_log_row(Json row, Answers& answers);

// Those, or that of our records.
bool has_known_layout(Json row);

// OpenTelemetry's: a batch of OTLP, or one span as an SDK prints it. False for any other row.
bool read_spans(Json row, Answers& answers);

}  // namespace cled::logs
