#pragma once

#include <string>
#include <string_view>

// The cues of a recording are one transcript: a loop runs across them, and each ends anywhere.
namespace cled::logs {

// Whether a file that begins so is SRT or WebVTT.
bool are_subtitles(std::string_view start);

// The words of such a file, with LF line ends, less its times and its markup.
std::string transcript_of(std::string_view subtitles);

void add_cue(std::string_view words, std::string& transcript);

}  // namespace cled::logs
