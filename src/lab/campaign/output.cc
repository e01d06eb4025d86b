#include "lab/campaign/output.h"

#include <fmt/core.h>

#include "records/json_fields.h"

namespace cled::lab {

std::string record_members(const std::string& id_json, const Output& output, const Fault* fault) {
  using records::json_string;
  const std::string members = fmt::format(
      R"("id": {}, "text": {}, "label": {:d}, "input_id": {}, "changed": {}, "regret": {}, "tokens": {}, "cut": {}, "fault": )",
      id_json, json_string(output.text), output.changed, output.input_id, output.changed,
      output.regret, output.tokens, output.cut);
  if (fault == nullptr) return members + "null";
  return members +
         fmt::format(
             R"({{"tensor": {}, "index": {}, "bit": {}, "format": "{}", "onset": {}}}, "group": {})",
             json_string(fault->tensor), fault->index, fault->bit,
             name_in(kFormatNames, fault->manner.format), fault->manner.onset,
             json_string(fault->name()));
}

}  // namespace cled::lab
