#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "cled/channel.h"
#include "cled/ending.h"
#include "records/json_fields.h"

namespace cled::records {

// In the words of OpenAI's, Anthropic's and Ollama's APIs.
FinishReason finish_reason_named(std::string_view name);

// Logs use "channel" for other things too, so a name that is not a channel's stands for content.
Channel channel_named(std::string_view name);

// One text and what its file says of it. The views last as long as the call that it is passed to.
struct Record {
  std::string_view file;
  std::size_t line = 0;  // 0 if the whole file is the text.
  std::string_view text{};
  std::string_view prompt{};
  Ending ending{};
  Channel channel = Channel::kContent;
  // Left unjudged, since other people's logs use these names for other things.
  JsonValue id{};
  JsonValue label{};
  JsonValue group{};
  JsonValue input_id{};
  JsonValue onset{};
  bool needs_context = false;

  // "file:line", or "file".
  [[nodiscard]] std::string place() const;
  // The id, or the place if there is none.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string name_as_json() const;
  // Empty if there is no label. Throws Error, with no place, for one that is neither 0 nor 1.
  [[nodiscard]] std::optional<bool> corrupted() const;
};

// Where a record keeps its parts, as JSON pointers.
struct Fields {
  std::string text = "/text";
  std::string prompt = "/prompt";
  std::string id = "/id";
  std::string tokens = "/tokens";
  std::string finish_reason = "/finish_reason";
};

class RecordParser {
 public:
  // Throws Error for an invalid pointer.
  explicit RecordParser(const Fields& fields);

  // Fills all but the file and the line. Throws Error, with no place.
  void parse(std::string_view line, Record& record);

 private:
  Fields fields_;
  JsonFields json_;
};

}  // namespace cled::records
