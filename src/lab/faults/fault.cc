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
  const Storage storage = fault.manner.storage;
  if (fault.bit < storage.bits()) return;
  throw Error(fmt::format("the bit {} is out of range; give one from 0 (lowest) to {} ({})",
                          fault.bit, storage.bits() - 1,
                          storage == Storage{Format::kQ4} ? "highest" : "sign"));
}

}  // namespace

void require_coherent(const Manner& manner) {
  if (manner.storage.part == Part::kScale && !manner.storage.is_quantised()) {
    throw Error(fmt::format(
        "{} has no scale; with --part scale, give --fault-format int8, fp8, q8_0 or q4_0",
        name_in(kFormatNames, manner.storage.format)));
  }
  if (manner.site == Site::kDeployment && manner.storage != Storage())
    throw Error("a fault of deployment flips no bit; leave out --fault-format and --part");
}

std::string Fault::name() const {
  std::string text;
  if (mistake) {
    text = mistake->name();
  } else {
    if (manner.site != Site::kWeights) text = fmt::format("{}/", name_in(kSiteNames, manner.site));
    text += fmt::format("{}:{}:{}", tensor, index, bit);
  }
  const Storage storage = manner.storage;
  if (storage != Storage()) text += fmt::format(":{}", name_in(kFormatNames, storage.format));
  if (storage.is_quantised()) text += fmt::format(":{}", name_in(kPartNames, storage.part));
  if (manner.onset > 0) text += fmt::format("@{}", manner.onset);
  return text;
}

Fault with_earliest_onset(Fault fault) {
  if (fault.manner.site == Site::kCache || (fault.mistake && fault.mistake->is_of_cache()))
    fault.manner.onset = std::max<std::size_t>(fault.manner.onset, 1);
  return fault;
}

Fault parse_fault(std::string_view text, Manner manner) {
  Fault fault{.tensor = "", .manner = manner};
  std::string_view rest = text;
  if (take_number(rest, fault.manner.onset, '@') && fault.manner.onset > kMaxTokens)
    throw Error(fmt::format("the onset {} is out of range; give one up to {}", fault.manner.onset,
                            kMaxTokens));

  if (manner.site == Site::kDeployment || names_mistake(rest)) {
    fault.mistake = parse_mistake(rest);
    fault.manner.site = Site::kDeployment;
    require_coherent(fault.manner);
    return with_earliest_onset(fault);
  }

  const std::size_t slash = rest.find('/');
  if (const auto site = value_in<Site>(kSiteNames, rest.substr(0, slash));
      site && site != Site::kDeployment) {
    fault.manner.site = *site;
    rest.remove_prefix(slash + 1);
  }
  Storage& storage = fault.manner.storage;
  const bool has_part = take_name(rest, kPartNames, storage.part);
  if (take_name(rest, kFormatNames, storage.format) && !has_part && !storage.is_quantised())
    storage.part = Part::kValue;
  if (!take_number(rest, fault.bit) || !take_number(rest, fault.index)) {
    throw Error(fmt::format(
        "\"{:.200}\" is not a fault; write TENSOR:INDEX:BIT, such as lm_head.weight:1234:30, or "
        "a fault of deployment, such as rope-scale:0.25",
        text));
  }
  require_coherent(fault.manner);
  require_bit(fault);
  fault.tensor = rest;
  return with_earliest_onset(fault);
}

}  // namespace cled::lab
