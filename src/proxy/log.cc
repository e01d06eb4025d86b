#include "proxy/log.h"

#include <fmt/chrono.h>

#include "records/json_document.h"

namespace cled::serving {

Log::Field::Field(std::string_view field_name, std::string_view text)
    : name(field_name), json(records::json_string(text)) {}

Log::Field::Field(std::string_view field_name, double number)
    : name(field_name), json(fmt::format("{:.10g}", number)) {}

void Log::add(std::string_view level, std::string_view event, const RequestIds& ids,
              std::initializer_list<Field> fields) {
  using records::json_string;
  records::JsonMembers members = {
      {"time", json_string(fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))))},
      {"level", json_string(level)},
      {"event", json_string(event)}};
  for (const Field& field : fields) members.push_back({field.name, field.json});
  if (!ids.request.empty()) members.push_back({"request_id", json_string(ids.request)});
  if (!ids.trace.empty()) members.push_back({"trace_id", json_string(ids.trace)});
  spool_.add(records::json_object(members) + '\n');
}

}  // namespace cled::serving
