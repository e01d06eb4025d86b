#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "records/json_document.h"

namespace cled::wire {

using records::Json;

enum class Part { kContent, kReasoning, kToolCall };
inline constexpr std::array<std::string_view, 3> kPartNames = {"content", "reasoning", "tool_call"};

struct Usage {
  std::optional<std::size_t> prompt{};  // Cached tokens included.
  std::optional<std::size_t> answer{};  // Reasoning included.
  std::optional<std::size_t> reasoning{};

  // Takes the counts that `later` has.
  void update(const Usage& later);
};

// A server's own word that its model went wrong.
enum class Complaint { kNone, kNan, kAbort, kRepetition, kUnfinished, kUnparsable };
inline constexpr std::array<std::string_view, 6> kComplaintNames = {"",
                                                                    "server_nan",
                                                                    "server_abort",
                                                                    "server_repetition",
                                                                    "server_unfinished",
                                                                    "server_unparsable"};

// Whose fault an error is.
enum class Failure { kNone, kOfRequest, kOfServer, kRepetition, kNan, kUnparsable };

// What an error says of the model itself, if anything.
Complaint complaint_of(Failure failure);

// Of an error object or message in any format, or of the body that holds one.
Failure failure_in(Json error);

// What one event of a stream says, in any wire format. A whole reply is one event.
struct Event {
  struct Words {
    std::size_t choice;
    Part part;
    std::string text;
    bool ends_paragraph = false;
  };

  // A tool call, or a piece of one.
  struct Call {
    std::size_t choice = 0;
    std::size_t index = 0;
    std::string id{};
    std::string name{};
    std::string arguments{};
    bool whole = false;      // It is a call of its own, whatever its index.
    bool repeats = false;    // The arguments are those that pieces gave, if any did.
    bool freeform = false;   // The arguments need not be JSON.
    bool by_server = false;  // Its tool is the server's own, which the request need not name.
  };

  struct Choice {
    std::size_t index = 0;
    std::string finish_reason{};
    bool reasons = false;    // Perhaps in secret.
    bool has_other = false;  // A refusal, sound or a picture, which needs no content beside it.
    Complaint complaint = Complaint::kNone;
    // The one that ended it. "" if the server says that none did.
    std::optional<std::string> stop_sequence{};
    bool is_empty_token = false;  // The event stands for a token, and has no text.
  };

  std::vector<Choice> choices;
  std::vector<Words> words;
  std::vector<Call> calls;
  Usage usage;
  std::string id;  // Of a response that the server may store.
  std::string model;
  Failure failure = Failure::kNone;
  bool repeats = false;  // Its words and calls are those of the earlier events, if they had any.
  bool last = false;

  // Adds it unless it is the latest.
  Choice& choice(std::size_t index = 0);
  void add(Part part, std::string_view text, std::size_t choice = 0);
  void end_paragraph(Part part);
  // Of all choices.
  [[nodiscard]] std::string text_of(Part part) const;
  // Of the first choice, or nothing.
  [[nodiscard]] std::string_view finish_reason() const;
};

// Whether a limit on tokens is what the finish reason says, in any format's words.
bool names_a_limit(std::string_view finish_reason);

}  // namespace cled::wire
