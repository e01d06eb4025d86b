#include "detector/dependencies.h"

#include <fmt/core.h>

#include <array>
#include <optional>

#include "base/channels.h"
#include "features/markup.h"
#include "text/lexicon.h"

namespace cled::detail {
namespace {

using Refusal = DetectorFileError::Cause;

// Its first `size` rows or bytes.
struct Table {
  std::string_view name;
  std::uint64_t size;
  std::uint64_t digest;

  bool operator==(const Table&) const = default;
};

constexpr std::string_view kMarkup = "markup";

std::array<Table, 2> tables_with(std::size_t markup_rows) {
  return {Table{"lexicon", text::Lexicon::kBytes, text::Lexicon::builtin_digest()},
          Table{kMarkup, markup_rows, features::markup_table_digest(markup_rows)}};
}

struct Sample {
  std::string_view text;
  std::string_view prompt;
  Channel channel;
};

// Between them they reach every unit. Each is a little damaged, so that it meets many trees.
constexpr std::array kSamples = {
    Sample{"The ferry leaves at nine, and the the next one at noon. Tickets cost 12 euros and 12 "
           "euros, but childrenunder six travl free.",
           "When does the ferry leave, and what does it cost?", Channel::kContent},
    Sample{"Die Fähre fährt um neun, паром 渡轮 (ferry) Ã©.\n\nuser: Danke! Wait, wait, so so",
           "Translate this.", Channel::kReasoning},
    Sample{
        R"({"path": "ferry.py", "text": "def fare(age):\n    return [0, 12)[age > 5] # \u00e9"})",
        "", Channel::kArguments},
};

}  // namespace

void write_tables(ByteWriter& writer, std::size_t markup_rows) {
  const auto tables = tables_with(markup_rows);
  writer.count(tables.size());
  for (const Table& table : tables) {
    writer.string(table.name);
    writer.put(table.size);
    writer.put(table.digest);
  }
}

std::size_t read_tables(ByteReader& reader) {
  std::size_t markup_rows = 0;
  for (std::size_t left = reader.count(20); left > 0; --left) {
    const Table table{reader.string(), reader.get<std::uint64_t>(), reader.get<std::uint64_t>()};
    if (table.name == kMarkup) markup_rows = table.size;
    if (markup_rows > features::markup_table_rows())
      throw DetectorFileError(Refusal::kTooNew, "it knows more markup than this release");
    const auto ours = tables_with(markup_rows);
    const auto* same = std::ranges::find(ours, table.name, &Table::name);
    if (same == ours.end()) {
      throw DetectorFileError(Refusal::kTooNew,
                              fmt::format("it needs the unknown table \"{:.64}\"", table.name));
    }
    if (*same != table) {
      throw DetectorFileError(Refusal::kMismatched,
                              fmt::format("it was trained with another {} table", table.name));
    }
  }
  if (markup_rows == 0) throw Error("it names no markup table");
  return markup_rows;
}

void write_samples(ByteWriter& writer, const Scorer& scorer) {
  writer.count(kSamples.size());
  for (const Sample& sample : kSamples) {
    writer.string(sample.text);
    writer.string(sample.prompt);
    writer.string(name_in(kChannelNames, sample.channel));
    writer.put(score(scorer, sample.text, sample.prompt, {}, sample.channel));
  }
}

void replay_samples(ByteReader& reader, const Scorer& scorer) {
  for (std::size_t left = reader.count(16); left > 0; --left) {
    const std::string_view text = reader.string();
    const std::string_view prompt = reader.string();
    const std::optional<Channel> channel = value_in<Channel>(kChannelNames, reader.string());
    if (!channel) throw Error("a sample has no channel");
    const auto stored = reader.get<float>();
    if (const float now = score(scorer, text, prompt, {}, *channel); now != stored) {
      throw DetectorFileError(
          Refusal::kMismatched,
          fmt::format("a sample scored {} when it was written, and scores {} here", stored, now));
    }
  }
}

}  // namespace cled::detail
