#include "lab/faults/fault.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <numeric>
#include <utility>

#include "cled/error.h"

namespace cled::lab {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t best =
          std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter == b[i - 1] ? 0 : 1)});
      diagonal = std::exchange(row[i], best);
    }
  }
  return row.back();
}

// Moves ":number" from the end of `text` into `value`.
template <typename Number>
bool take_number(std::string_view& text, Number& value) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return false;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data() + colon + 1, end, value);
  text = text.substr(0, colon);
  return result.ec == std::errc() && result.ptr == end;
}

const Parameter& parameter_of(const Model& model, const Fault& fault) {
  const auto found = std::ranges::find(model.parameters, fault.tensor, &Parameter::name);
  if (found == model.parameters.end()) refuse_tensor_name(model, fault.tensor);
  if (fault.index >= found->tensor->size()) {
    throw Error(fmt::format("the index {} is out of range for {}; give one from 0 to {}",
                            fault.index, fault.tensor, found->tensor->size() - 1));
  }
  return *found;
}

}  // namespace

std::string Fault::name() const {
  std::string text = fmt::format("{}:{}:{}", tensor, index, bit);
  if (manner.format != FloatFormat::kF32)
    text += fmt::format(":{}", name_in(kFormatNames, manner.format));
  if (manner.onset > 0) text += fmt::format("@{}", manner.onset);
  return text;
}

Fault parse_fault(std::string_view text, Manner manner) {
  Fault fault{.tensor = "", .manner = manner};
  std::string_view rest = text;
  if (!take_number(rest, fault.bit) || !take_number(rest, fault.index)) {
    throw Error(fmt::format(
        "\"{:.200}\" is not a fault; write TENSOR:INDEX:BIT, such as lm_head.weight:1234:30",
        text));
  }
  if (fault.bit >= bits_in(manner.format)) {
    throw Error(fmt::format("the bit {} is out of range; give one from 0 (lowest) to {} (sign)",
                            fault.bit, bits_in(manner.format) - 1));
  }
  fault.tensor = rest;
  return fault;
}

Flip locate(const Model& model, const Fault& fault) {
  const Parameter& parameter = parameter_of(model, fault);
  const float before = parameter.tensor->at(fault.index);
  const float after =
      from_bits(to_bits(before, fault.manner.format) ^ 1U << fault.bit, fault.manner.format);
  return {fault, parameter.role, parameter.side, parameter.layer, before, after};
}

Patch make_patch(const Model& model, const Fault& fault) {
  const Parameter& parameter = parameter_of(model, fault);
  Patch patch(*parameter.tensor, fault.index, locate(model, fault).after);
  patch.output_only = parameter.role == Role::kHead;
  patch.onset = fault.manner.onset;
  return patch;
}

void refuse_tensor_name(const Model& model, std::string_view name) {
  name = name.substr(0, 200);
  const auto nearest = std::ranges::min_element(
      model.parameters, {},
      [name](const Parameter& parameter) { return edit_distance(name, parameter.name); });
  throw Error(fmt::format(
      "the model has no tensor \"{}\"; the nearest is {}, and `cled-lab tensors` lists all", name,
      nearest->name));
}

}  // namespace cled::lab
