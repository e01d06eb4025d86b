#pragma once

namespace cled {

// Which part of a model's turn a text is. Each is read as it is meant, and keeps the budget.
enum class Channel {
  kContent,    // What the user sees. If it is JSON, its strings are judged.
  kReasoning,  // What the model writes before it answers.
  kArguments,  // Of one tool call: exactly one JSON value.
};

}  // namespace cled
