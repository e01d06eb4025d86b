#include "lab/faults/fault.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/names.h"
#include "cled/error.h"
#include "lab/faults/suffixes.h"
#include "lab/runtime/token.h"

namespace cled::lab {
namespace {

void require_bit(const Fault& fault) {
  const Storage storage = fault.injection.storage;
  if (fault.bit < storage.bits()) return;
  throw Error(fmt::format("the bit {} is out of range; give one from 0 (lowest) to {} ({})",
                          fault.bit, storage.bits() - 1,
                          storage == Storage{Format::kQ4} ? "highest" : "sign"));
}

}  // namespace

void require_coherent(const Injection& injection) {
  if (injection.storage.part == Part::kScale && !injection.storage.is_quantised()) {
    throw Error(fmt::format(
        "{} has no scale; with --part scale, give --fault-format int8, fp8, q8_0 or q4_0",
        name_in(kFormatNames, injection.storage.format)));
  }
  if (injection.site == Site::kDeployment && injection.storage != Storage())
    throw Error("a fault of deployment flips no bit; leave out --fault-format and --part");
}

std::string Fault::name() const {
  std::string text;
  if (mistake) {
    text = mistake->name();
  } else {
    if (injection.site != Site::kWeights)
      text = fmt::format("{}/", name_in(kSiteNames, injection.site));
    text += fmt::format("{}:{}:{}", tensor, index, bit);
  }
  const Storage storage = injection.storage;
  if (storage != Storage()) text += fmt::format(":{}", name_in(kFormatNames, storage.format));
  if (storage.is_quantised()) text += fmt::format(":{}", name_in(kPartNames, storage.part));
  if (injection.onset > 0) text += fmt::format("@{}", injection.onset);
  return text;
}

std::string Fault::kind() const {
  if (mistake) return std::string(name_in(kMistakeNames, mistake->kind));
  const Storage storage = injection.storage;
  std::string text = fmt::format("{} {}", name_in(kSiteNames, injection.site),
                                 name_in(kFormatNames, storage.format));
  if (storage.is_quantised()) text += fmt::format(" {}", name_in(kPartNames, storage.part));
  return text;
}

Fault with_earliest_onset(Fault fault) {
  if (fault.injection.site == Site::kCache || (fault.mistake && fault.mistake->is_of_cache()))
    fault.injection.onset = std::max<std::size_t>(fault.injection.onset, 1);
  return fault;
}

Fault parse_fault(std::string_view text, Injection injection) {
  Fault fault{.tensor = "", .injection = injection};
  std::string_view rest = text;
  if (take_number(rest, fault.injection.onset, '@') && fault.injection.onset > kMaxTokens)
    throw Error(fmt::format("the onset {} is out of range; give one up to {}",
                            fault.injection.onset, kMaxTokens));

  if (injection.site == Site::kDeployment || names_mistake(rest)) {
    fault.mistake = parse_mistake(rest);
    fault.injection.site = Site::kDeployment;
    require_coherent(fault.injection);
    return with_earliest_onset(fault);
  }

  const std::size_t slash = rest.find('/');
  if (const auto site = value_in<Site>(kSiteNames, rest.substr(0, slash));
      site && site != Site::kDeployment) {
    fault.injection.site = *site;
    rest.remove_prefix(slash + 1);
  }
  Storage& storage = fault.injection.storage;
  const bool has_part = take_name(rest, kPartNames, storage.part);
  if (take_name(rest, kFormatNames, storage.format) && !has_part && !storage.is_quantised())
    storage.part = Part::kValue;
  if (!take_number(rest, fault.bit) || !take_number(rest, fault.index)) {
    throw Error(fmt::format(
        "\"{:.200}\" is not a fault; write TENSOR:INDEX:BIT, such as lm_head.weight:1234:30, or "
        "a fault of deployment, such as rope-scale:0.25",
        text));
  }
  require_coherent(fault.injection);
  require_bit(fault);
  fault.tensor = rest;
  return with_earliest_onset(fault);
}

}  // namespace cled::lab
