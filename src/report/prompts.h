#pragma once

#include <cstdint>
#include <vector>

#include "report/timeline.h"

namespace cled::report {

// A prompt that is flagged again and again may ask for what it gets, so it should count once. That
// excuse fails for one that others answer cleanly, as in a load test. This remembers enough of the
// frequent prompts to tell the two apart.
class FrequentPrompts {
 public:
  void add(const Entry& entry) {
    ++answers_;
    Slot& slot = slots_[entry.prompt % slots_.size()];
    if (slot.prompt != entry.prompt && slot.standing > 0) return static_cast<void>(--slot.standing);
    if (slot.prompt != entry.prompt) slot = {.prompt = entry.prompt, .replica = entry.replica};
    ++slot.standing;
    ++(entry.flagged() ? slot.flagged : slot.clean);
    slot.shared |= slot.replica != entry.replica;
  }

  // The entry's prompt if its repeats are to count once, and otherwise 0.
  [[nodiscard]] std::uint32_t key_of(const Entry& entry) const {
    const Slot& slot = slots_[entry.prompt % slots_.size()];
    const bool is_general = slot.shared || 2 * (slot.clean + slot.flagged) > answers_;
    return slot.prompt == entry.prompt && is_general && 3 * slot.clean >= slot.flagged
               ? 0
               : entry.prompt;
  }

 private:
  struct Slot {
    std::uint32_t prompt = 0;
    std::uint16_t replica = 0;
    bool shared = false;
    std::uint64_t standing = 0;  // Its answers, less those of other prompts that want its slot.
    std::uint64_t clean = 0;
    std::uint64_t flagged = 0;
  };

  std::vector<Slot> slots_{1 << 14};
  std::uint64_t answers_ = 0;
};

}  // namespace cled::report
