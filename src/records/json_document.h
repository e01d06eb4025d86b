#pragma once

#include <rapidjson/fwd.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cled/error.h"

namespace cled::records {

inline constexpr std::size_t kMaxJsonValues = 4'000'000;

// A part of a JsonDocument. Other people's JSON may have any shape, so what is missing or of
// another type reads as absent or empty.
class Json {
 public:
  Json() = default;
  explicit Json(const rapidjson::Value* value) : value_(value) {}

  Json operator[](std::string_view name) const;
  [[nodiscard]] std::vector<Json> items() const;

  [[nodiscard]] bool present() const;  // And not null.
  [[nodiscard]] bool is_string() const;
  [[nodiscard]] bool is_array() const;
  [[nodiscard]] bool is_object() const;
  [[nodiscard]] bool is(bool truth) const;
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] std::optional<std::size_t> count() const;
  [[nodiscard]] std::string as_json() const;

 private:
  const rapidjson::Value* value_ = nullptr;
};

// The JSON may be valid, but is nested too deeply or has too many values.
class JsonLimitError : public Error {
 public:
  using Error::Error;
};

struct JsonMember {
  std::string_view name;
  std::string value;  // As JSON.
};

// Takes garbled strings as JsonFields does.
class JsonDocument {
 public:
  // `json` must outlive it. Throws Error, with no place.
  explicit JsonDocument(std::string_view json);
  JsonDocument(JsonDocument&&) noexcept;
  ~JsonDocument();

  [[nodiscard]] Json root() const;

  // The root object with these members added or replaced, and all others byte for byte.
  [[nodiscard]] std::string with(const std::vector<JsonMember>& members) const;

 private:
  struct Tree;
  std::unique_ptr<Tree> tree_;
};

}  // namespace cled::records
