#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <string_view>

#include "cled/error.h"
#include "logs/layouts.h"
#include "logs/source.h"

namespace cled::logs {

using FieldSet = std::bitset<kFieldNames.size()>;

// Reads one row by its layout, and by the fields that were named. Threads may share one.
class RowParser {
 public:
  // Throws Error for an invalid pointer or layout.
  explicit RowParser(const Source& source);

  // Gives the name of the layout, if one was recognised, and adds the named fields that the row
  // has to `found`. Throws Error, with no place.
  std::string_view parse(const records::JsonDocument& document, Answers& answers,
                         FieldSet& found) const;

  [[nodiscard]] FieldSet named() const { return named_; }

 private:
  [[nodiscard]] const records::JsonPointer& pointer_to(Field field) const;
  [[nodiscard]] bool is_named(Field field) const;
  Json value_of(Field field, Json row, Answers& answers) const;
  std::string_view read_texts(Json row, Answers& answers) const;
  void read_named_fields(Json row, Answers& answers, FieldSet& found) const;

  Fields fields_;  // With those of our records where none was named.
  const Layout* forced_;
  FieldSet named_;
  std::vector<records::JsonPointer> pointers_;
};

// Adds pointers to some of the row's values, for a message that lists them.
void add_field_names(Json row, std::vector<std::string>& names);

}  // namespace cled::logs
