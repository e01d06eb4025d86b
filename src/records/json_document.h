#pragma once

#include <rapidjson/fwd.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cled/error.h"

namespace cled::records {

inline constexpr std::size_t kMaxJsonDepth = 128;
inline constexpr std::size_t kMaxJsonValues = 4'000'000;

struct JsonMember {
  std::string_view name;  // Needs no escaping.
  std::string value;      // As JSON. Empty leaves the member out.
};
using JsonMembers = std::vector<JsonMember>;

// A part of a JsonDocument. Other people's JSON may have any shape, so what is missing or of
// another type reads as absent or empty.
class Json {
 public:
  Json() = default;
  explicit Json(const rapidjson::Value* value) : value_(value) {}

  Json operator[](std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const;  // Even if it is null.
  [[nodiscard]] Json item(std::size_t index) const;
  [[nodiscard]] std::vector<Json> items() const;
  [[nodiscard]] std::vector<std::pair<std::string_view, Json>> members() const;
  [[nodiscard]] std::size_t size() const;  // Of an object.

  [[nodiscard]] bool exists() const { return value_ != nullptr; }
  [[nodiscard]] bool present() const;  // And not null.
  [[nodiscard]] bool given() const;    // And not "" either, as an empty cell of a table is.
  [[nodiscard]] bool is_string() const;
  [[nodiscard]] bool is_array() const;
  [[nodiscard]] bool is_object() const;
  [[nodiscard]] bool is(bool truth) const;
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] std::optional<std::size_t> count() const;
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::string as_json() const;
  // A string's content, or a number or a boolean as JSON. Empty for anything else.
  [[nodiscard]] std::string scalar() const;
  // As a JsonMember's value: empty unless it is present.
  [[nodiscard]] std::string copy() const { return present() ? as_json() : std::string(); }
  // The object with these members added, replaced or left out. Anything else counts as {}.
  [[nodiscard]] std::string with(const JsonMembers& members) const;

 private:
  const rapidjson::Value* value_ = nullptr;
};

// A JSON pointer (RFC 6901), or a bare name at the top.
class JsonPointer {
 public:
  // Throws Error if it is neither.
  explicit JsonPointer(const std::string& text);

  // `open` may put something in the place of each value on the way.
  [[nodiscard]] Json in(Json root, const std::function<Json(Json)>& open = {}) const;
  // Without its last step.
  [[nodiscard]] JsonPointer parent() const;
  // The name at the top, or nothing.
  [[nodiscard]] std::string_view first_name() const;

 private:
  struct Step {
    std::string name;
    std::size_t index;  // The name as an array's index, if it is one.
  };

  std::vector<Step> steps_;
};

// The JSON may be valid, but is nested too deeply or has too many values.
class JsonLimitError : public Error {
 public:
  using Error::Error;
};

// Garbled model output must get through, so strings may hold invalid UTF-8, and a lone surrogate
// reads as U+FFFD.
class JsonDocument {
 public:
  // `json` must outlive it. Throws Error, with no place.
  explicit JsonDocument(std::string_view json);
  // An object of strings, which must outlive it. It has no source.
  explicit JsonDocument(const std::vector<std::pair<std::string_view, std::string_view>>& members);
  JsonDocument(JsonDocument&&) noexcept;
  ~JsonDocument();

  [[nodiscard]] Json root() const;

  // Both require that the root is an object, and keep what they copy byte for byte.
  [[nodiscard]] std::string with(const JsonMembers& members) const;
  // The value of the root's member, or nothing.
  [[nodiscard]] std::string_view source_of(std::string_view name) const;

  // The number there with all its digits, which a double may not hold.
  [[nodiscard]] std::string number_as_written(const JsonPointer& pointer) const;

 private:
  struct Tree;
  JsonDocument(std::string_view json, bool numbers_as_strings);

  std::unique_ptr<Tree> tree_;
};

// Empty unless it is a whole number from 0 up, such as 12 or 12.0.
std::optional<std::size_t> count_in(std::string_view text);

// Whether it is exactly one value by RFC 8259, which has no NaN.
bool is_json(std::string_view text);

// Quoted and escaped, with U+FFFD for invalid bytes.
std::string json_string(std::string_view text);
std::string json_object(const JsonMembers& members);
std::string json_array(const std::vector<std::string>& values);
// As a JsonMember's value.
std::string json_count(std::optional<std::size_t> count);

}  // namespace cled::records
