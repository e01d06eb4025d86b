#include "lab/runtime/model/cache_damage.h"

#include <algorithm>
#include <vector>

namespace cled::lab {
namespace {

// The keys and the values of one position, head after head.
struct CacheRow {
  explicit CacheRow(const Stack& stack)
      : keys(stack.key_heads * stack.head_width), values(keys.size()) {}

  void read(const Stack& stack, const KeyValues& memory, std::size_t position) {
    for (std::size_t head = 0, at = 0; head < stack.key_heads; ++head, at += stack.head_width)
      memory.read(stack, head, position, &keys[at], &values[at]);
  }

  void write(const Stack& stack, KeyValues& memory, std::size_t position) const {
    memory.unshare(position);
    for (std::size_t head = 0, at = 0; head < stack.key_heads; ++head, at += stack.head_width)
      memory.write(stack, head, position, &keys[at], &values[at]);
  }

  std::vector<float> keys;
  std::vector<float> values;
};

void flip_stored(const Stack& stack, const FlippedCache& fault, KeyValues& memory,
                 std::size_t stored) {
  CacheRow row(stack);
  row.read(stack, memory, fault.position % stored);
  fault.flip.apply(fault.in_keys ? row.keys : row.values);
  row.write(stack, memory, fault.position % stored);
}

// `stranger` may be null.
void replace_stored(const Stack& stack, const ReplacedBlocks& fault, const KeyValues* stranger,
                    KeyValues& memory, std::size_t stored) {
  constexpr std::size_t kBlock = ReplacedBlocks::kPositions;
  const std::size_t blocks = (stored + kBlock - 1) / kBlock;
  CacheRow row(stack);
  for (std::size_t i = 0; i < std::min(fault.count, blocks); ++i) {
    const std::size_t first = (fault.first + i) % blocks * kBlock;
    for (std::size_t position = first; position < std::min(first + kBlock, stored); ++position) {
      if (stranger != nullptr) row.read(stack, *stranger, position % stranger->size());
      row.write(stack, memory, position);
    }
  }
}

}  // namespace

void damage_caches(const Stack& stack, std::size_t sublayer, Rows rows) {
  const Sublayer::Kind kind = stack.sublayers[sublayer].kind;
  for (const Row& row : rows) {
    if (row.patch == nullptr || row.position != row.sequence->first_patched_position()) continue;
    KeyValues& memory = row.sequence->memory[sublayer];
    const std::size_t stored =
        kind == Sublayer::Kind::kSelfAttention ? row.position : memory.size();
    if (stored == 0) continue;
    if (const auto* flipped = change_in<FlippedCache>(row.patch)) {
      if (flipped->sublayer == sublayer) flip_stored(stack, *flipped, memory, stored);
    } else if (const auto* replaced = change_in<ReplacedBlocks>(row.patch)) {
      const auto& stranger = row.sequence->stranger;
      if (kind == stack.prompt_attention())
        replace_stored(stack, *replaced, stranger ? &(*stranger)[sublayer] : nullptr, memory,
                       stored);
    }
  }
}

}  // namespace cled::lab
