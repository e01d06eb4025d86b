#include "probes/filler.h"

#include <fmt/format.h>

namespace cled::serving {
namespace {

// clang-format off
constexpr const char* kWhen[] = {
    "On Monday", "Last spring", "Before dawn", "After the storm", "In the afternoon", "A week later",
    "That winter", "During the fair", "By noon", "Soon afterwards", "Late at night", "In the end"};
constexpr const char* kWho[] = {
    "the baker", "a young doctor", "our neighbour", "the old captain", "two students", "the mayor",
    "a quiet farmer", "the librarian", "her brother", "an engineer", "the teacher", "some visitors"};
constexpr const char* kDid[] = {
    "repaired", "painted", "asked about", "carried away", "found", "measured", "wrote about", "sold",
    "looked for", "cleaned", "paid for", "photographed", "borrowed"};
constexpr const char* kWhat[] = {
    "a wooden boat", "the garden gate", "three heavy boxes", "an old map", "the church clock",
    "a red bicycle", "several letters", "the kitchen table", "a broken lamp", "the new piano"};
constexpr const char* kWhere[] = {
    "near the harbour", "behind the school", "at the market", "on the hill", "beside the river",
    "outside the station", "in the village square", "under the bridge", "across the road"};
constexpr const char* kThen[] = {
    "", "", ", which surprised everyone", ", although it was raining", ", and then went home",
    ", as had been agreed", ", but nobody noticed", ", with some help from a friend"};
// clang-format on

}  // namespace

std::string filler(Random& chance, std::size_t bytes) {
  const auto one_of = [&chance](const auto& choices) {
    return choices[chance.below(std::size(choices))];
  };
  std::string text = fmt::format("Notebook {}.\n\n", chance.below(1'000'000'000));
  while (text.size() < bytes) {
    const char* parts[] = {one_of(kWhen), one_of(kWho), one_of(kDid), one_of(kWhat),
                           one_of(kWhere)};
    text += fmt::format("{}{}.", fmt::join(parts, " "), one_of(kThen));
    text += chance.below(5) == 0 ? "\n\n" : " ";
  }
  return text;
}

}  // namespace cled::serving
