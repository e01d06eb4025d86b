#include "features/markup.h"

#include <array>

#include "features/markup_table.h"
#include "features/special_tokens.h"

namespace cled::features {
namespace {

constexpr std::size_t kTailBytes = 4;
constexpr std::size_t kTailBits = 15;

constexpr std::uint32_t tail_of(std::string_view text) {
  std::uint32_t tail = 0;
  for (std::size_t i = 0; i < kTailBytes; ++i)
    tail |=
        static_cast<std::uint32_t>(static_cast<std::uint8_t>(text[text.size() - kTailBytes + i]))
        << 8 * i;
  return tail;
}

constexpr std::size_t tail_hash(std::string_view text) {
  return tail_of(text) * 0x9E3779B1U >> (32 - kTailBits);
}

constexpr auto kTailOfRow = [] {
  std::array<std::uint32_t, kMarkupTable.size()> tails{};
  for (std::size_t row = 0; row < tails.size(); ++row) tails[row] = tail_of(kMarkupTable[row].text);
  return tails;
}();

// Nearly all text is turned away by its last bytes.
constexpr auto kTails = [] {
  std::array<std::uint8_t, (1 << kTailBits) / 8> bits{};
  for (const MarkupRow& row : kMarkupTable)
    bits[tail_hash(row.text) / 8] |= 1 << tail_hash(row.text) % 8;
  return bits;
}();

}  // namespace

std::size_t markup_table_rows() { return kMarkupTable.size(); }

std::uint64_t markup_table_digest(std::size_t rows) {
  std::uint64_t digest = 0xcbf29ce484222325;  // FNV-1a.
  const auto add = [&digest](auto byte) {
    digest = (digest ^ static_cast<std::uint8_t>(byte)) * 0x100000001b3;
  };
  for (std::size_t row = 0; row < rows; ++row) {
    add(kMarkupTable.at(row).kind);
    for (const char c : kMarkupTable[row].text) add(c);
  }
  return digest;
}

std::optional<Markup> markup_at_end(std::string_view history, std::size_t rows) {
  if (history.size() < kTailBytes) return std::nullopt;
  const std::size_t hash = tail_hash(history);
  if ((kTails[hash / 8] >> hash % 8 & 1) == 0) [[likely]]
    return std::nullopt;
  std::optional<Markup> longest;
  const std::uint32_t tail = tail_of(history);
  for (std::size_t row = 0; row < rows; ++row) {
    if (kTailOfRow[row] != tail) continue;
    const auto [kind, text] = kMarkupTable[row];
    if (history.ends_with(text) && (!longest || history.size() - text.size() < longest->start))
      longest = {kind, history.size() - text.size(), history.size()};
  }
  return longest;
}

std::optional<Markup> find_markup(std::string_view text, std::size_t from, std::size_t rows) {
  for (std::size_t end = from + 1; end <= text.size(); ++end) {
    const std::string_view history = text.substr(0, end);
    if (const auto found = markup_at_end(history, rows)) return found;
    if (!history.ends_with("|>") && !history.ends_with("\uFF5C>")) continue;
    if (const std::size_t size = special_token_at_end(history))
      return Markup{MarkupKind::kSpecialToken, end - size, end};
  }
  return std::nullopt;
}

}  // namespace cled::features
