#include "lab/campaign/output.h"

#include <fmt/core.h>

#include "records/json_document.h"

namespace cled::lab {
namespace {

using records::json_string;

// The site is left out for weights, and the part for floats.
std::string fault_members(const Fault& fault) {
  const auto [site, storage, onset] = fault.injection;
  std::string members =
      site == Site::kWeights ? "" : fmt::format(R"("site": "{}", )", name_in(kSiteNames, site));
  if (fault.mistake) {
    members += fmt::format(R"("kind": "{}", "setting": "{}", )",
                           name_in(kMistakeNames, fault.mistake->kind), fault.mistake->setting());
  } else {
    members += fmt::format(R"("tensor": {}, "index": {}, "bit": {}, "format": "{}", )",
                           json_string(fault.tensor), fault.index, fault.bit,
                           name_in(kFormatNames, storage.format));
  }
  if (storage.is_quantised())
    members += fmt::format(R"("part": "{}", )", name_in(kPartNames, storage.part));
  return members + fmt::format(R"("onset": {})", onset);
}

}  // namespace

std::string record_members(const std::string& id_json, const Output& output, const Fault* fault) {
  const std::string members = fmt::format(
      R"("id": {}, "text": {}, "label": {:d}, "input_id": {}, "changed": {}, "regret": {}, "tokens": {}, "cut": {}, "fault": )",
      id_json, json_string(output.text), output.changed, output.input_id, output.changed,
      output.regret, output.tokens, output.cut);
  if (fault == nullptr) return members + "null";
  return members +
         fmt::format(R"({{{}}}, "group": {})", fault_members(*fault), json_string(fault->name()));
}

}  // namespace cled::lab
