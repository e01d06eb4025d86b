#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cled::records {

inline constexpr std::size_t kMaxJsonDepth = 128;

struct JsonValue {
  enum class Type { kAbsent, kNull, kBoolean, kNumber, kString, kContainer };

  Type type = Type::kAbsent;
  std::string_view text;  // A string's content; a number or a boolean as it was written.

  [[nodiscard]] bool present() const { return type != Type::kAbsent && type != Type::kNull; }
  [[nodiscard]] bool is_name() const { return type == Type::kString || type == Type::kNumber; }
  // Empty unless it is a whole number from 0 up, such as 12 or 12.0.
  [[nodiscard]] std::optional<std::size_t> as_count() const;
};

// Picks a few values out of a line of JSON without building the rest. Garbled model output must
// get through, so strings may hold invalid UTF-8, and a lone surrogate reads as U+FFFD.
// One for each thread.
class JsonFields {
 public:
  // Each is a JSON pointer (RFC 6901) or a bare top-level name. Throws Error if it is neither.
  explicit JsonFields(const std::vector<std::string>& pointers);

  // One value a pointer, valid until the next call. Throws Error, with no place in the message.
  std::span<const JsonValue> parse(std::string_view line);

 private:
  class Handler;
  struct Step {
    std::string name;
    std::size_t index;  // The name as an array index, if it is one.
  };

  std::vector<std::vector<Step>> paths_;
  std::vector<JsonValue> values_;
  std::string buffer_;
};

// Quoted and escaped, with U+FFFD for invalid bytes.
std::string json_string(std::string_view text);

}  // namespace cled::records
