#include "lab/faults/fault.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "base/names.h"
#include "cled/error.h"
#include "lab/faults/suffixes.h"
#include "lab/runtime/token.h"

namespace cled::lab {
namespace {

constexpr std::string_view kErrorsMark = ":ber";

// Moves BIT[+BIT...][=0|=1] from the end of `text` into the fault.
bool take_bits(std::string_view& text, Fault& fault) {
  if (text.ends_with("=0") || text.ends_with("=1")) {
    fault.injection.stuck_at = text.ends_with('1');
    text.remove_suffix(2);
  }
  const Storage storage = fault.injection.storage;
  for (bool is_first = false; !is_first;) {
    unsigned bit = 0;
    is_first = take_number(text, bit);
    if (!is_first && !take_number(text, bit, '+')) return false;
    if (bit >= storage.bits()) {
      throw Error(fmt::format("the bit {} is out of range; give one from 0 (lowest) to {} ({})",
                              bit, storage.bits() - 1,
                              storage == Storage{Format::kQ4} ? "highest" : "sign"));
    }
    fault.mask |= 1U << bit;
  }
  return true;
}

// The same for ber=RATE[:SEED].
bool take_errors(std::string_view& text, Fault& fault) {
  BitErrors& errors = fault.errors.emplace();
  take_number(text, errors.seed);
  if (!take_number(text, errors.rate, '=') || !text.ends_with(kErrorsMark)) return false;
  text.remove_suffix(kErrorsMark.size());
  require_errors_fit(fault.injection, errors.rate, text);
  return true;
}

}  // namespace

void require_coherent(const Injection& injection) {
  if (injection.storage.part == Part::kScale && !injection.storage.is_quantised()) {
    throw Error(fmt::format(
        "{} has no scale; with --part scale, give --fault-format int8, fp8, q8_0 or q4_0",
        name_in(kFormatNames, injection.storage.format)));
  }
  if (injection.site == Site::kDeployment && (injection.storage != Storage() || injection.stuck_at))
    throw Error(
        "a fault of deployment flips no bit; leave out --fault-format, --part and --stuck-at");
}

void require_errors_fit(const Injection& injection, double rate, std::string_view patterns) {
  if (!(rate > 0 && rate <= kMaxErrorRate))
    throw Error(fmt::format("the bit error rate {} is out of range; give one above 0 and up to {}",
                            rate, kMaxErrorRate));
  if (injection != Injection{.storage = injection.storage})
    throw Error(
        "bit errors flip weights from the start; leave out the site, the onset and --stuck-at");
  // The fault's name must read back, and stand in a table.
  if (patterns.find_first_of(",\"\r\n:/@") != std::string_view::npos)
    throw Error(
        fmt::format("\"{:.200}\" is no pattern of tensors; write one like *.mlp.*", patterns));
}

std::vector<unsigned> Fault::bits() const {
  std::vector<unsigned> all;
  for (unsigned bit = 32; bit-- > 0;) {
    if ((mask >> bit & 1) != 0) all.push_back(bit);
  }
  return all;
}

std::string Fault::name() const {
  std::string text;
  if (mistake) {
    text = mistake->name();
  } else if (errors) {
    text = fmt::format("{}{}={}:{}", tensor, kErrorsMark, errors->rate, errors->seed);
  } else {
    if (injection.site != Site::kWeights)
      text = fmt::format("{}/", name_in(kSiteNames, injection.site));
    text += fmt::format("{}:{}:{}", tensor, index, fmt::join(bits(), "+"));
    if (injection.stuck_at) text += fmt::format("={:d}", *injection.stuck_at);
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
  if (errors) text += fmt::format(", bit error rate {}", errors->rate);
  if (std::popcount(mask) > 1) text += fmt::format(", {} bits", std::popcount(mask));
  if (injection.stuck_at) text += fmt::format(", stuck at {:d}", *injection.stuck_at);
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
  require_coherent(fault.injection);
  const bool has_rate = rest.find(fmt::format("{}=", kErrorsMark)) != std::string_view::npos;
  if (has_rate ? !take_errors(rest, fault)
               : !take_bits(rest, fault) || !take_number(rest, fault.index)) {
    throw Error(fmt::format(
        "\"{:.200}\" is not a fault; write TENSOR:INDEX:BIT, such as lm_head.weight:1234:30, "
        "PATTERN:ber=RATE:SEED, such as *:ber=1e-9:7, or a fault of deployment, such as "
        "rope-scale:0.25",
        text));
  }
  fault.tensor = rest;
  return with_earliest_onset(fault);
}

}  // namespace cled::lab
