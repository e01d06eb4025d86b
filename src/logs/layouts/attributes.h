#pragma once

#include <map>
#include <string_view>

#include "logs/answers.h"

namespace cled::logs {

// An OTLP value, whose one member names its type, as plain JSON. Any other is given back.
Json unwrapped(Json value, Answers& answers);

// A span's, by their dotted names: from OTLP's or Jaeger's list, an object, or a table's columns.
class Attributes {
 public:
  explicit Attributes(Answers& answers) : answers_(answers) {}

  void add(Json attributes);
  // Those of a table's row, which are called "attributes.llm.model_name" and so on.
  void add_columns(Json row);

  Json operator[](std::string_view key) const;
  [[nodiscard]] Json first_of(std::initializer_list<std::string_view> keys) const;
  [[nodiscard]] bool has_prefix(std::string_view prefix) const;

 private:
  void add(std::string_view key, Json value);

  Answers& answers_;
  std::map<std::string_view, Json> values_;
};

}  // namespace cled::logs
