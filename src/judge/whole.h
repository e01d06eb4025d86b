#pragma once

#include <string_view>

#include "cled/detector.h"
#include "records/record.h"

namespace cled::judge {

// The verdict on a text that has ended, for the proxy's whole replies and for logs alike.
Report report_on(const records::Record& text, const Detector& detector,
                 const Sensitivity& sensitivity);

// Whether its last bytes repeat one emoji.
bool ends_in_emoji_row(std::string_view text, std::size_t bytes);

// The detector excuses a row of symbols for over a kilobyte, since tables are drawn with them.
inline constexpr std::size_t kEmojiLoopBytes = 96;
bool ends_in_emoji_loop(std::string_view text, std::string_view prompt);

}  // namespace cled::judge
