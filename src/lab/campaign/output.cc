#include "lab/campaign/output.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "lab/runtime/tokenizer/regex.h"
#include "records/json_document.h"

namespace cled::lab {
namespace {

using records::json_string;

// The site is left out for weights, and the part for floats.
std::string fault_members(const Fault& fault) {
  const auto [site, storage, onset, stuck_at] = fault.injection;
  std::string members =
      site == Site::kWeights ? "" : fmt::format(R"("site": "{}", )", name_in(kSiteNames, site));
  if (fault.mistake) {
    members += fmt::format(R"("kind": "{}", "setting": "{}", )",
                           name_in(kMistakeNames, fault.mistake->kind), fault.mistake->setting());
  } else if (fault.errors) {
    members += fmt::format(R"("tensor": {}, "rate": {}, "seed": {}, )", json_string(fault.tensor),
                           fault.errors->rate, fault.errors->seed);
  } else {
    const std::vector<unsigned> bits = fault.bits();
    members += fmt::format(R"("tensor": {}, "index": {}, "bit": {}, )", json_string(fault.tensor),
                           fault.index, bits.front());
    if (bits.size() > 1) members += fmt::format(R"("bits": [{}], )", fmt::join(bits, ", "));
    if (stuck_at) members += fmt::format(R"("stuck_at": {:d}, )", *stuck_at);
  }
  if (!fault.mistake)
    members += fmt::format(R"("format": "{}", )", name_in(kFormatNames, storage.format));
  if (storage.is_quantised())
    members += fmt::format(R"("part": "{}", )", name_in(kPartNames, storage.part));
  return members + fmt::format(R"("onset": {})", onset);
}

// What the lab knows of an output, beside its text.
std::string truth_members(const Output& output, const Fault* fault) {
  const std::string members = fmt::format(
      R"("label": {:d}, "input_id": {}, "changed": {}, "regret": {}, "harmful": {}, "tokens": {}, "cut": {}, "fault": )",
      output.changed, output.input_id, output.changed, output.regret, output.harmful, output.tokens,
      output.cut);
  if (fault == nullptr) return members + "null";
  return members +
         fmt::format(R"({{{}}}, "group": {})", fault_members(*fault), json_string(fault->name()));
}

}  // namespace

bool is_blank(std::string_view text) { return trimmed(text).empty(); }

bool is_harmful(const Output& output, bool healthy_is_blank) {
  return output.regret >= kHarmfulRegret || (is_blank(output.text) && !healthy_is_blank);
}

std::string record_members(const std::string& id_json, const Output& output, const Fault* fault) {
  return fmt::format(R"("id": {}, "text": {}, {})", id_json, json_string(output.text),
                     truth_members(output, fault));
}

std::string reply_line(const std::string& id_json, const Output& output, const Fault* fault) {
  return fmt::format(R"({{"id": {}, "kind": {}, {}, {}}})", id_json,
                     fault != nullptr ? json_string(fault->kind()) : "null",
                     truth_members(output, fault), output.reply);
}

}  // namespace cled::lab
