#include "proxy/telemetry/log.h"

#include <fmt/chrono.h>

#include "records/json_document.h"

namespace cled::proxy {

Log::Field::Field(std::string_view field_name, std::string_view text)
    : name(field_name), json(records::json_string(text)) {}

Log::Field::Field(std::string_view field_name, double number)
    : name(field_name), json(fmt::format("{:.10g}", number)) {}

void Log::add(std::string_view level, std::string_view event, const RequestIds& ids,
              std::initializer_list<Field> fields) {
  std::string line = fmt::format(R"({{"time": "{:%FT%TZ}", "level": "{}", "event": "{}")",
                                 fmt::gmtime(std::time(nullptr)), level, event);
  for (const Field& field : fields) line += fmt::format(R"(, "{}": {})", field.name, field.json);
  if (!ids.request.empty()) line += R"(, "request_id": )" + records::json_string(ids.request);
  if (!ids.trace.empty()) line += R"(, "trace_id": )" + records::json_string(ids.trace);
  spool_.add(line + "}\n");
}

}  // namespace cled::proxy
