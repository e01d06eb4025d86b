#include "lab/study/kinds.h"

#include <algorithm>
#include <unordered_set>

#include "text/scan.h"

namespace cled::lab::study {
namespace {

// Long enough that unrelated texts of one language share few.
constexpr std::size_t kPieceBytes = 8;

}  // namespace

Kind kind_of(const Evidence& evidence) {
  const std::string_view text = evidence.text;
  if (!evidence.harmful) return Kind::kReworded;
  if (text::scan(text).words == 0) return Kind::kEmpty;
  if (evidence.given_for_another_input) return Kind::kFixed;

  const std::size_t count = text.size() + 1 - std::min(text.size(), kPieceBytes);
  std::unordered_set<std::string_view> pieces;
  for (std::size_t at = 0; at < count; ++at) pieces.insert(text.substr(at, kPieceBytes));
  if (pieces.size() * 3 < count * 2) return Kind::kRepeated;

  const auto known = std::ranges::count_if(pieces, [&](std::string_view piece) {
    return evidence.healthy_text.find(piece) != std::string_view::npos ||
           evidence.input.find(piece) != std::string_view::npos;
  });
  return static_cast<std::size_t>(known) * 3 < pieces.size() ? Kind::kRandom : Kind::kGrammar;
}

}  // namespace cled::lab::study
