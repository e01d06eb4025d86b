#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "lab/runtime/model/model.h"
#include "lab/runtime/tokenizer/chat_template.h"

// Faults of deployment: the hardware is sound, and the server is set up or written wrongly.
namespace cled::lab {

struct Mistake {
  enum class Kind {
    kRopeBase,
    kRopeScale,
    kTemplate,
    kLostBlocks,
    kForeignBlocks,
    kDropTop,
    kLostTokens,
    kDoubledTokens
  };

  Kind kind = Kind::kRopeBase;
  // Each kind uses one or two of these.
  double amount = 0;  // A rope base or scale, or a share of the tokens.
  std::uint32_t seed = 0;
  std::uint32_t first_block = 0;
  std::uint32_t blocks = 0;
  ChatFamily family = ChatFamily::kNone;

  [[nodiscard]] bool is_of_cache() const {
    return kind == Kind::kLostBlocks || kind == Kind::kForeignBlocks;
  }
  [[nodiscard]] std::string setting() const;
  [[nodiscard]] std::string name() const;  // KIND:SETTING.
  bool operator==(const Mistake&) const = default;
};

inline constexpr std::array<std::string_view, 8> kMistakeNames = {
    "rope-base",      "rope-scale", "template",    "lost-blocks",
    "foreign-blocks", "drop-top",   "lost-tokens", "doubled-tokens"};

// Whether the text begins with the name of a kind.
bool names_mistake(std::string_view text);
// Of KIND:SETTING. Throws Error.
Mistake parse_mistake(std::string_view text);

// What a fault is done to.
struct Deployment {
  const Model* model;
  const ChatTemplate* chat = nullptr;  // Null unless inputs are wrapped in one.
  std::size_t max_new = 1;

  // Why it cannot have that kind of mistake, with the cure; empty if it can.
  [[nodiscard]] std::string_view obstacle_to(Mistake::Kind kind, std::size_t onset) const;
};

// With a setting of the size that such mistakes have. The kind has no obstacle.
Mistake draw_mistake(const Deployment& deployment, Mistake::Kind kind, Random& random);

// Throws Error if the kind has an obstacle.
Patch patch_for(const Deployment& deployment, const Mistake& mistake, std::size_t onset);

}  // namespace cled::lab
