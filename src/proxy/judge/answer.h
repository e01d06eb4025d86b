#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "cled/stream.h"
#include "proxy/wire/question.h"

namespace cled::proxy {

enum class Part { kContent, kReasoning, kToolCall };
inline constexpr std::array<std::string_view, 3> kPartNames = {"content", "reasoning", "tool_call"};

// Of one reply; further ones pass unchecked.
inline constexpr std::size_t kMaxTexts = 256;

struct Checking {
  Detector detector;
  Sensitivity sensitivity;
  std::size_t kept_bytes;  // Of each text's start.
};

// The texts of one reply, each under its own watch. A wire format tells it what arrives.
class Answer {
 public:
  struct Place {
    std::size_t choice = 0;
    Part part = Part::kContent;
    std::size_t call = 0;   // Which tool call.
    bool freeform = false;  // A custom tool's input, which need not be JSON.

    [[nodiscard]] Channel channel() const;

    auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  struct Text {
    Stream stream;
    std::size_t echoed_bytes;  // Still to come.
    const Report* report = nullptr;
    std::string kept{};
    std::size_t bytes = 0;
    bool blank = true;
    bool starts_paragraph = false;
    Ending ending{};

    [[nodiscard]] bool flagged() const { return report != nullptr && report->corrupted(); }
  };

  // Both must outlive it.
  Answer(const Question& question, const Checking& checking)
      : question_(question), checking_(checking) {}

  void add(const Place& place, std::string_view piece);
  void end_paragraph(Part part);
  void open_choice(std::size_t choice);
  // It has a refusal, a tool call, sound or hidden reasoning, so it needs no content.
  void add_other(std::size_t choice);
  void finish_choice(std::size_t choice, std::string_view reason);
  // Judges what only the end can show.
  void conclude();

  std::optional<std::size_t> tokens;
  std::string id;
  bool lost_events = false;
  bool upstream_failed = false;  // It sent an error of its own.

  [[nodiscard]] bool recognised() const { return !choices_.empty(); }
  [[nodiscard]] bool all_choices_finished() const;
  [[nodiscard]] bool concluded() const { return concluded_; }
  [[nodiscard]] bool flagged() const { return flagged_; }
  [[nodiscard]] bool strict() const { return strict_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] const std::map<Place, Text>& texts() const { return texts_; }
  // Null unless the reply is one choice's content and no more than its reasoning.
  [[nodiscard]] const Text* plain_content() const;

 private:
  struct Choice {
    bool finished = false;
    bool has_other = false;
    FinishReason finish_reason = FinishReason::kUnknown;
  };

  Choice* choice_at(std::size_t choice);
  Text* text_at(const Place& place);
  void feed(Text& text, std::string_view piece);
  void note(Text& text, const Report& report);

  const Question& question_;
  const Checking& checking_;
  std::map<std::size_t, Choice> choices_;
  std::map<Place, Text> texts_;
  std::size_t bytes_ = 0;
  bool concluded_ = false;
  bool flagged_ = false;
  bool strict_ = false;
};

}  // namespace cled::proxy
