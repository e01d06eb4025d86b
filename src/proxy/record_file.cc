#include "proxy/record_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/channels.h"
#include "base/files.h"
#include "base/names.h"
#include "records/json_document.h"
#include "records/line_reader.h"

namespace cled::serving {
namespace {

// Opened for each write, so that the file can be moved away at any time.
void append_lines(const std::string& file, std::string_view lines) {
  const File opened(
      fdopen(open(file.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600), "a+"));
  if (!opened) throw_file_error(file, "write");
  const int descriptor = fileno(opened.get());
  flock(descriptor, LOCK_EX);  // Instances may share the file.
  const off_t size = lseek(descriptor, 0, SEEK_END);
  char last = '\n';
  const bool unfinished = size > 0 && pread(descriptor, &last, 1, size - 1) == 1 && last != '\n';
  const std::string bytes = (unfinished ? "\n" : "") + std::string(lines);
  if (write(descriptor, bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size())) return;
  // A full disk must not leave half a line.
  throw_file_error(file, ftruncate(descriptor, size) == 0 ? "write" : "restore");
}

// The detector reads only the two ends of a long prompt.
std::string recorded_prompt(std::string_view prompt) {
  constexpr std::size_t kEnd = kRecordedBytes / 2;
  if (prompt.size() <= kRecordedBytes) return std::string(prompt);
  return std::string(prompt.substr(0, kEnd)).append(prompt.substr(prompt.size() - kEnd));
}

}  // namespace

Spool::Write appender_to(const std::string& file) {
  if (records::has_extension(file, ".gz"))
    throw Error(file + ": records are appended as plain lines; name the file *.jsonl");
  append_lines(file, "");
  return [file](std::string_view lines) { append_lines(file, lines); };
}

std::string record_line(const RecordOrigin& origin, const wire::Question& question,
                        const judge::Text& text, std::optional<bool> label) {
  using records::json_string;
  const judge::Place& place = text.place;
  constexpr std::size_t kModelBytes = 256;
  const bool whole = text.kept.size() == text.bytes && text.bytes <= kRecordedBytes;
  const FinishReason reason = whole ? text.ending.finish_reason : FinishReason::kUnknown;
  const std::string_view part = name_in(wire::kPartNames, place.part);
  return records::json_object(
             {{"id", json_string(fmt::format("{}/{}/{}/{}/{}", origin.input_id, origin.attempt,
                                             place.choice, part, place.call))},
              {"input_id", json_string(origin.input_id)},
              {"upstream", json_string(origin.upstream)},
              {"model", json_string(question.model.substr(0, kModelBytes))},
              {"part", json_string(part)},
              {"channel", json_string(name_in(kChannelNames, place.channel()))},
              {"flagged", text.flag ? "true" : "false"},
              {"text", json_string(text.kept.substr(0, kRecordedBytes))},
              {"prompt", json_string(recorded_prompt(question.prompt_of(place.choice)))},
              {"tokens", whole ? records::json_count(text.ending.tokens) : ""},
              {"finish_reason",
               reason == FinishReason::kUnknown
                   ? ""
                   : json_string(reason == FinishReason::kStop ? "stop" : "length")},
              {"label", label ? records::json_count(*label ? 1 : 0) : ""}}) +
         '\n';
}

}  // namespace cled::serving
