#include "features/units/artifacts.h"

#include <algorithm>
#include <utility>

#include "features/encoding.h"
#include "features/special_tokens.h"

namespace cled::features {

bool Artifacts::add_artifact(Scan& scan, const text::Piece& piece, const Syntax& syntax, Rate rate,
                             Clue clue, std::size_t size, unsigned count) {
  if (count == 0) return false;
  const bool first_of_cluster = scan.note(clue, size);
  about_artifacts_ =
      about_artifacts_ || (first_of_cluster && speaks_of_artifacts(scan.history(piece)));
  // An answer about tokenisers or encodings shows them as code or in quotes.
  if (about_artifacts_ || syntax.in_quotation()) {
    scan.tally.add("quoted_artifacts", count);
    return false;
  }
  scan.tally.add(rate, count);
  return true;
}

void Artifacts::add_wide(Scan& scan, const text::Piece& piece, const Syntax& syntax) {
  const std::string_view history = scan.history(piece);
  const WideArtifacts found = wide_artifacts_at_end(history, piece.size);
  add_artifact(scan, piece, syntax, "mojibake", Clue::kEncoding, piece.size, found.mojibake);
  add_artifact(scan, piece, syntax, "leaked_tokens", Clue::kLeakedToken, piece.size,
               found.token_marks);
  if (const auto markup = markup_at_end(history, markup_rows_))
    add_markup(scan, piece, syntax, markup->kind, markup->end - markup->start);
  if (!history.ends_with("：") || syntax.in_quotation()) return;
  for (const std::string_view role : {"\n用户：", "\n助手：", "\nユーザー：", "\nアシスタント："}) {
    if (!history.ends_with(role)) continue;
    scan.tally.add("role_lines");
    scan.note(Clue::kTurn, role.size());
  }
}

void Artifacts::add_broken(Scan& scan, const text::Piece& piece, const Syntax& syntax) {
  const bool bare = add_artifact(scan, piece, syntax, "broken", Clue::kEncoding, piece.size, 1);
  const bool invalid = piece.wide && piece.size == 1;
  scan.tally.add("replacements", bare && (invalid || scan.history(piece).ends_with("\uFFFD")));
}

void Artifacts::add_special_token(Scan& scan, const text::Piece& piece, const Syntax& syntax) {
  const std::size_t size = special_token_at_end(scan.reader.history(piece.data + 1));
  add_artifact(scan, piece, syntax, "leaked_tokens", Clue::kLeakedToken, size + piece.size - 1,
               size > 0 ? 1 : 0);
}

void Artifacts::add_markup(Scan& scan, const text::Piece& piece, const Syntax& syntax,
                           MarkupKind kind, std::size_t size) {
  if (kind == MarkupKind::kReasoning && !piece.is_wordlike() && !syntax.in_quotation()) {
    // A server with no reasoning parser leaves one pair of tags at the start.
    constexpr std::size_t kLeadingSpace = 4;
    if (std::exchange(in_reasoning_tags_, false)) return;
    in_reasoning_tags_ = scan.offset <= size + kLeadingSpace &&
                         scan.history(piece).find('/') == std::string_view::npos;
    if (in_reasoning_tags_) return;
  }
  if (about_artifacts_ || syntax.in_quotation() || (scan.prompt && scan.prompt->has(kind))) {
    scan.tally.add("quoted_markup");
    return;
  }
  scan.tally.add("special_markup", kind == MarkupKind::kSpecialToken);
  scan.tally.add("reasoning_markup", kind == MarkupKind::kReasoning);
  scan.tally.add("call_markup", kind == MarkupKind::kCall);
  scan.tally.add("turn_markup", kind == MarkupKind::kTurn);
  scan.note(Clue::kMarkup, size);
}

void Artifacts::add_unknown_word(Scan& scan, const text::Piece& piece, const Syntax& syntax) {
  // With its special tokens stripped, a channel's name runs into the words around it.
  constexpr std::string_view kFirstChannel = "analysis";
  if (piece.size <= kFirstChannel.size()) return;
  const std::string_view word(piece.data, piece.size);
  if (scan.words == 0 && word.starts_with(kFirstChannel) && piece.capitals > 0) {
    scan.tally.add("reasoning_markup");
    scan.note(Clue::kMarkup, piece.size);
  } else if (word.find("assistant") != std::string_view::npos) {
    if (const auto markup = find_markup(word, 0, markup_rows_))
      add_markup(scan, piece, syntax, markup->kind, piece.size);
  }
}

void Artifacts::add_role(Scan& scan, const text::Piece& piece, const Syntax& syntax) {
  if (syntax.in_quotation()) return;
  const std::string_view before = scan.reader.history(piece.data);
  const std::size_t lead = before.find_last_not_of("#*[< ") + 1;
  const bool opens_line = lead == 0 || (before[lead - 1] == '\n' && before.size() - lead <= 4 &&
                                        !before.substr(lead).starts_with("  "));
  const bool runs_on = scan.glued && is_mark_with(scan.previous.kind, scan.previous.first, kStop);
  if (!opens_line && !runs_on) return;
  role_bytes_ = piece.size;
  role_may_be_bare_ = !piece.capitalised && (before.empty() || before.ends_with("\n\n"));
  opens_with_role_ |= scan.words == 0;
}

void Artifacts::settle_role(Scan& scan, const text::Piece& next) {
  const std::size_t size = std::exchange(role_bytes_, 0);
  const bool opens_turn = next.kind == text::PieceKind::kNewline || next.data[0] == ':' ||
                          (role_may_be_bare_ && next.is_wordlike());
  opens_with_role_ &= opens_turn || scan.words > 1;
  if (!opens_turn) return;
  scan.tally.add("role_lines");
  scan.note(Clue::kTurn, scan.offset - scan.previous.end + size);
}

void Artifacts::add_escape(Scan& scan, const text::Piece& piece, const Syntax& syntax) {
  if (!scan.glued || syntax.in_quotation()) return;
  const std::string_view word(piece.data, piece.size);
  // A word ends at the first digit. LaTeX's commands, such as \underline, go on with other letters.
  const bool unicode = word[0] == 'u' && word.substr(0, 5).find_first_not_of("abcdefABCDEF", 1) ==
                                             std::string_view::npos;
  const bool byte = word == "xc" || word == "xd" || word == "xe" || word == "xf";  // A UTF-8 lead.
  if (!unicode && !byte && !(word[0] == 'n' && scan.reader.history(piece.data).ends_with("\\n\\")))
    return;
  scan.tally.add("escapes");
  scan.note(Clue::kEscape, piece.size + 1);
}

}  // namespace cled::features
