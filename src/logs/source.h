#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "records/line_reader.h"

namespace cled::logs {

enum class Field { kText, kPrompt, kId, kTokens, kFinishReason, kModel, kReplica, kTime, kStep };
// As records name them.
inline constexpr std::array<std::string_view, 9> kFieldNames = {
    "text", "prompt", "id", "tokens", "finish_reason", "model", "replica", "time", "step"};

// "--finish-reason-field".
std::string flag_of(Field field);

// JSON pointers to where a row keeps its parts. An empty one leaves that to the row's layout.
struct Fields : std::array<std::string, kFieldNames.size()> {
  std::string& operator[](Field field) { return at(static_cast<std::size_t>(field)); }
  const std::string& operator[](Field field) const { return at(static_cast<std::size_t>(field)); }
  [[nodiscard]] bool any() const;
};

// How to read a file whose name does not say.
enum class Others {
  kGuess,      // As rows if it is in a known layout, or is JSON Lines.
  kRowsIfAny,  // As rows if it is JSON or a table at all.
  kLines,
  kRecords,
};

// The rows that fall to one of several readers of the same files.
struct Share {
  std::size_t index = 0;
  std::size_t count = 1;
};

struct Source {
  std::vector<std::string> files;  // Or folders. None, or "-", is standard input.
  Others others = Others::kGuess;
  Fields fields{};
  std::string layout{};  // The name of the one that every file must have.
  // Gets what is worth telling, such as the layout that was recognised.
  std::function<void(const std::string&)> on_note{};

  // May supply a file's bytes, and those of a Parquet or Arrow file as JSON Lines. It and what it
  // returns are called only on the thread that asked for the reading.
  std::function<records::ReadBytes(const std::string& file)> open{};
  bool listed = false;  // The files are those of a folder, so any that is no log is skipped.
  std::size_t first_line = 1;
  Share share{};
};

}  // namespace cled::logs
