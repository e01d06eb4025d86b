#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "text/scripts.h"

namespace cled::text {

enum class PieceKind : std::uint8_t {
  kWord,       // Letters of one script.
  kIdeograph,  // One.
  kNumber,
  kMark,      // A run of one ASCII punctuation mark or symbol.
  kWideMark,  // One that is not ASCII.
  kSpace,
  kNewline,  // White space with a line end in it.
  kBroken,
};

// Longer runs are cut, so that a stream holds little back.
inline constexpr std::size_t kMaxPieceBytes = 32;

// The unit in which the lexicon and the windows see a text.
struct Piece {
  const char* data;
  std::uint32_t size;
  PieceKind kind;
  Script script = Script::kNone;
  bool spaced = false;  // One space before it went with it.
  bool wide = false;    // It is not all ASCII.
  bool capitalised = false;
  std::uint8_t capitals = 0;

  [[nodiscard]] const char* end() const { return data + size; }
  [[nodiscard]] bool is_wordlike() const { return kind <= PieceKind::kIdeograph; }
};

inline std::uint64_t load_bytes(const char* at) {
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, at, sizeof bytes);
  return bytes;
}

// The piece that starts at `at`. Requires at < end; may read 8 bytes past `end`, which are zeros.
Piece plain_piece_at(const char* at, const char* end);

// The same, for a piece that is not a short word of ASCII letters. Has quick ways for the
// commonest.
Piece other_piece_at(const char* at, const char* end);

// The same, for any piece. Takes words of ASCII letters eight bytes at a time.
inline Piece piece_at(const char* at, const char* end) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  const auto letters_in = [](std::uint64_t bytes) {
    const std::uint64_t folded = (bytes | 0x20 * kOnes) & 0x7F * kOnes;
    const std::uint64_t letters = (folded + 0x1F * kOnes) & ~(folded + 0x05 * kOnes) & ~bytes;
    return static_cast<std::uint32_t>(std::countr_zero(~letters & 0x80 * kOnes)) / 8;
  };
  const auto capitals_in = [](std::uint64_t bytes, std::uint32_t count) {
    const std::uint64_t mask = ~(~std::uint64_t{0} << (4 * count) << (4 * count));
    return static_cast<std::uint8_t>((~bytes >> 5 & kOnes & mask) * kOnes >> 56);
  };
  const std::uint64_t first = load_bytes(at);
  std::uint32_t size = letters_in(first);
  if (size == 0) return other_piece_at(at, end);
  std::uint8_t capitals = capitals_in(first, size);
  if (size == 8) {
    const std::uint64_t second = load_bytes(at + 8);
    const std::uint32_t more = letters_in(second);
    capitals += capitals_in(second, more);
    size += more;
  }
  if (size == 16 || static_cast<signed char>(at[size]) < 0) return plain_piece_at(at, end);
  return {at, size, PieceKind::kWord, Script::kLatin, false, false, (first & 0x20) == 0, capitals};
}

// Cuts a text that arrives in chunks into the same pieces, wherever the chunks end.
class PieceReader {
 public:
  // So many bytes before a piece can be read, or all if there are fewer.
  static constexpr std::size_t kHistory = 2048;

  static constexpr std::size_t kBatch = 48;

  // Calls visit(pieces) with up to kBatch at a time, of those that no later byte can change.
  template <typename Visit>
  void feed(std::string_view chunk, Visit&& visit) {
    while (!chunk.empty()) {
      if (filled_ == kCapacity) slide();
      const std::size_t taken = std::min(chunk.size(), kCapacity - filled_);
      std::memcpy(&buffer_[filled_], chunk.data(), taken);
      chunk.remove_prefix(taken);
      filled_ += taken;
      read(kLongestCharacter, visit);
    }
  }

  template <typename Visit>
  void finish(Visit&& visit) {
    read(0, visit);
  }

  // The text up to the end of a piece that is being visited, as far back as kHistory.
  [[nodiscard]] std::string_view history(const char* end) const {
    const std::size_t size = std::min(static_cast<std::size_t>(end - buffer_.data()), kHistory);
    return {end - size, size};
  }

  // Of all that has been visited.
  [[nodiscard]] const char* end() const { return &buffer_[next_]; }

 private:
  static constexpr std::size_t kCapacity = 4 * kHistory;
  static constexpr std::size_t kLongestCharacter = 4;
  static constexpr std::size_t kPadding = 16;

  template <typename Visit>
  void read(std::size_t lookahead, Visit& visit) {
    std::memset(&buffer_[filled_], 0, kPadding);
    const char* const end = &buffer_[filled_];
    std::array<Piece, kBatch> batch;
    for (std::size_t count = kBatch; count == kBatch;) {
      const char* at = &buffer_[next_];
      for (count = 0; count < kBatch && at < end; ++count) {
        const bool spaced = (at[0] == ' ') & (static_cast<unsigned char>(at[1]) > ' ');
        Piece& piece = batch[count] = piece_at(at + spaced, end);
        piece.spaced = spaced;
        if (piece.end() + lookahead > end) break;
        at = piece.end();
      }
      next_ = static_cast<std::size_t>(at - buffer_.data());
      visit(std::span<const Piece>(batch.data(), count));
    }
  }

  void slide() {
    const std::size_t drop = next_ - kHistory;
    std::memmove(buffer_.data(), &buffer_[drop], filled_ - drop);
    next_ -= drop;
    filled_ -= drop;
  }

  std::size_t next_ = 0;
  std::size_t filled_ = 0;
  std::array<char, kCapacity + kPadding> buffer_;  // Not cleared: most texts use little of it.
};

// Calls visit(piece, the text up to its end) for each piece of a whole text.
template <typename Visit>
void for_each_piece(std::string_view text, Visit visit) {
  PieceReader reader;
  const auto visit_each = [&](std::span<const Piece> pieces) {
    for (const Piece& piece : pieces) visit(piece, reader.history(piece.end()));
  };
  reader.feed(text, visit_each);
  reader.finish(visit_each);
}

}  // namespace cled::text
