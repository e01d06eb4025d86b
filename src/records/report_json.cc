#include "records/report_json.h"

#include <fmt/format.h>

#include <iterator>
#include <utility>

namespace cled::records {

void append_report(std::string& out, std::string_view id_as_json, const Report& report,
                   std::string_view more) {
  const auto end = std::back_inserter(out);
  fmt::format_to(end, R"({{"id": {}, "verdict": "{}", "score": {}, "reasons": [)", id_as_json,
                 verdict_name(report.corrupted()), report.score);
  const char* separator = "";
  for (const Reason& reason : report.reasons) {
    fmt::format_to(end, R"({}{{"kind": "{}", "start": {}, "end": {}}})",
                   std::exchange(separator, ", "), reason.kind, reason.start, reason.end);
  }
  out += ']';
  if (report.corrupted())
    fmt::format_to(end, R"(, "strict": {}, "alarm_at": {})", report.strict, report.alarm_at);
  out.append(more) += '}';
}

}  // namespace cled::records
