#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "judge/answer.h"
#include "proxy/telemetry/spool.h"

namespace cled::proxy {

using namespace judge;

// Of a recorded text, and of its prompt.
inline constexpr std::size_t kRecordedBytes = 1 << 20;

// Appends whole lines to a file that only its owner can read. Throws Error if it cannot be opened.
Spool::Write appender_to(const std::string& file);

struct RecordOrigin {
  std::string_view input_id;
  std::string_view upstream;
  int attempt;
};

// A line for `cled train` or `cled calibrate`.
std::string record_line(const RecordOrigin& origin, const Question& question, const Text& text,
                        std::optional<bool> label);

}  // namespace cled::proxy
