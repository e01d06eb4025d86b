#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "judge/answer.h"
#include "proxy/spool.h"

namespace cled::serving {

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
std::string record_line(const RecordOrigin& origin, const wire::Question& question,
                        const judge::Text& text, std::optional<bool> label);

}  // namespace cled::serving
