#pragma once

#include <rapidjson/fwd.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cled/error.h"

namespace cled::records {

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
  [[nodiscard]] std::vector<Json> items() const;
  [[nodiscard]] std::vector<std::pair<std::string_view, Json>> members() const;
  [[nodiscard]] std::size_t size() const;  // Of an object.

  [[nodiscard]] bool present() const;  // And not null.
  [[nodiscard]] bool is_string() const;
  [[nodiscard]] bool is_array() const;
  [[nodiscard]] bool is_object() const;
  [[nodiscard]] bool is(bool truth) const;
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] std::optional<std::size_t> count() const;
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::string as_json() const;
  // As a JsonMember's value: empty unless it is present.
  [[nodiscard]] std::string copy() const { return present() ? as_json() : std::string(); }
  // The object with these members added, replaced or left out. Anything else counts as {}.
  [[nodiscard]] std::string with(const JsonMembers& members) const;

 private:
  const rapidjson::Value* value_ = nullptr;
};

// The JSON may be valid, but is nested too deeply or has too many values.
class JsonLimitError : public Error {
 public:
  using Error::Error;
};

// Takes garbled strings as JsonFields does.
class JsonDocument {
 public:
  // `json` must outlive it. Throws Error, with no place.
  explicit JsonDocument(std::string_view json);
  JsonDocument(JsonDocument&&) noexcept;
  ~JsonDocument();

  [[nodiscard]] Json root() const;

  // Both require that the root is an object, and keep what they copy byte for byte.
  [[nodiscard]] std::string with(const JsonMembers& members) const;
  // The value of the root's member, or nothing.
  [[nodiscard]] std::string_view source_of(std::string_view name) const;

 private:
  struct Tree;
  std::unique_ptr<Tree> tree_;
};

// Whether it is exactly one value by RFC 8259, which has no NaN.
bool is_json(std::string_view text);

std::string json_object(const JsonMembers& members);
std::string json_array(const std::vector<std::string>& values);
// As a JsonMember's value.
std::string json_count(std::optional<std::size_t> count);

}  // namespace cled::records
