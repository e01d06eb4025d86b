#include "lab/faults/deployment.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>

#include "cled/error.h"
#include "lab/faults/suffixes.h"

namespace cled::lab {
namespace {

using MistakeKind = Mistake::Kind;

bool is_of_rope(MistakeKind kind) {
  return kind == MistakeKind::kRopeBase || kind == MistakeKind::kRopeScale;
}

// How a setting is written, for a message.
std::string usage_of(const Mistake& mistake) {
  const std::string_view kind = name_in(kMistakeNames, mistake.kind);
  if (is_of_rope(mistake.kind)) return fmt::format("{}:NUMBER, from 1e-9 to 1e12", kind);
  if (mistake.kind == MistakeKind::kTemplate)
    return fmt::format("{}:NAME, with one of {}", kind, fmt::join(kChatFamilyNames, ", "));
  if (mistake.is_of_cache()) return fmt::format("{}:FIRST:COUNT, with a count above 0", kind);
  return fmt::format("{0}:SHARE or {0}:SHARE:SEED, with a share above 0 and up to 1", kind);
}

// Removes the setting from the end of `text`.
bool take_setting(std::string_view& text, Mistake& mistake) {
  if (is_of_rope(mistake.kind))
    return take_number(text, mistake.amount) && mistake.amount >= 1e-9 && mistake.amount <= 1e12;
  if (mistake.kind == MistakeKind::kTemplate)
    return take_name(text, kChatFamilyNames, mistake.family);
  if (mistake.is_of_cache()) {
    return take_number(text, mistake.blocks) && take_number(text, mistake.first_block) &&
           mistake.blocks > 0;
  }
  if (std::ranges::count(text, ':') == 2 && !take_number(text, mistake.seed)) return false;
  return take_number(text, mistake.amount) && mistake.amount > 0 && mistake.amount <= 1;
}

// Log-uniform, and rounded to three digits so that the fault's name is short.
double draw_between(double least, double most, Random& random) {
  const std::string digits = fmt::format("{:.2e}", least * std::pow(most / least, random.unit()));
  double rounded = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), rounded);
  return rounded;
}

ChatFamily draw_other_family(const ChatTemplate& own, Random& random) {
  std::vector<ChatFamily> others;
  for (std::size_t i = 0; i < kChatFamilyNames.size(); ++i) {
    if (!own.is_of(static_cast<ChatFamily>(i))) others.push_back(static_cast<ChatFamily>(i));
  }
  return others[random.below(others.size())];
}

std::vector<float> wrong_frequencies(const Stack& stack, const Mistake& mistake) {
  std::vector<float> frequencies = stack.rotary_frequencies;
  for (std::size_t i = 0; i < frequencies.size(); ++i) {
    const double place = static_cast<double>(i) / static_cast<double>(frequencies.size());
    const double factor = mistake.kind == MistakeKind::kRopeScale
                              ? mistake.amount
                              : std::pow(stack.rotary_base / mistake.amount, place);
    frequencies[i] = static_cast<float>(frequencies[i] * factor);
  }
  return frequencies;
}

}  // namespace

std::string Mistake::setting() const {
  if (is_of_rope(kind)) return fmt::format("{}", amount);
  if (kind == Kind::kTemplate) return std::string(name_in(kChatFamilyNames, family));
  return is_of_cache() ? fmt::format("{}:{}", first_block, blocks)
                       : fmt::format("{}:{}", amount, seed);
}

std::string Mistake::name() const {
  return fmt::format("{}:{}", name_in(kMistakeNames, kind), setting());
}

bool names_mistake(std::string_view text) {
  return value_in<MistakeKind>(kMistakeNames, text.substr(0, text.find(':'))).has_value();
}

Mistake parse_mistake(std::string_view text) {
  const std::string_view kind = text.substr(0, text.find(':'));
  const auto known = value_in<MistakeKind>(kMistakeNames, kind);
  if (!known) {
    throw Error(
        fmt::format("\"{:.200}\" is not a fault of deployment; write KIND:SETTING, with one of {}",
                    text, fmt::join(kMistakeNames, ", ")));
  }
  Mistake mistake{*known};
  if (std::string_view rest = text; !take_setting(rest, mistake) || rest != kind)
    throw Error(fmt::format("\"{:.200}\" is not a fault; write {}", text, usage_of(mistake)));
  return mistake;
}

std::string_view Deployment::obstacle_to(Mistake::Kind kind, std::size_t onset) const {
  if (is_of_rope(kind) && model->decoder.rotary_frequencies.empty())
    return "the model has no rotary positions; choose another kind of fault";
  if (kind != MistakeKind::kTemplate) return "";
  if (chat == nullptr) return "the inputs get no chat template; choose another kind of fault";
  return onset > 0 ? "a template is wrong from the start; leave out the onset" : "";
}

Mistake draw_mistake(const Deployment& deployment, Mistake::Kind kind, Random& random) {
  Mistake mistake{kind};
  const bool lower = random.below(3) > 0;  // Servers more often fall back to too small a value.
  if (kind == MistakeKind::kRopeBase) {
    const double base = deployment.model->decoder.rotary_base;
    mistake.amount = lower ? draw_between(base / 100, base / 2, random)
                           : draw_between(base * 2, base * 100, random);
  } else if (kind == MistakeKind::kRopeScale) {
    mistake.amount = lower ? draw_between(1.0 / 32, 0.5, random) : draw_between(2, 4, random);
  } else if (kind == MistakeKind::kTemplate) {
    mistake.family = draw_other_family(*deployment.chat, random);
  } else if (mistake.is_of_cache()) {
    mistake.first_block = static_cast<std::uint32_t>(random.below(1024));
    mistake.blocks = static_cast<std::uint32_t>(1 + random.below(4));
  } else {
    mistake.amount = draw_between(0.02, 0.3, random);
    mistake.seed = static_cast<std::uint32_t>(random.below(1'000'000));
  }
  return mistake;
}

Patch patch_for(const Deployment& deployment, const Mistake& mistake, std::size_t onset) {
  if (const std::string_view obstacle = deployment.obstacle_to(mistake.kind, onset);
      !obstacle.empty())
    throw Error(fmt::format("{}: {}", mistake.name(), obstacle));
  const SomeTokens tokens{mistake.amount, mistake.seed};
  if (is_of_rope(mistake.kind))
    return {WrongRotation{wrong_frequencies(deployment.model->decoder, mistake)}, onset};
  if (mistake.kind == MistakeKind::kTemplate) return {OtherPrompt(), onset};
  if (mistake.is_of_cache()) return {ReplacedBlocks{mistake.first_block, mistake.blocks}, onset};
  if (mistake.kind == MistakeKind::kDropTop) return {DroppedTop{tokens}, onset};
  return {MiscopiedTokens{tokens, mistake.kind == MistakeKind::kLostTokens ? 0U : 2U}, onset};
}

}  // namespace cled::lab
