#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "wire/event.h"

namespace cled::judge {

using namespace wire;

// So much of a continuation is tested.
inline constexpr std::size_t kOpeningBytes = 16;

// What the client has of an answer that went wrong.
struct Shown {
  std::string content;
  std::string reasoning;
  std::size_t content_tokens = 0;
  std::size_t reasoning_tokens = 0;
  std::optional<std::size_t> prompt_tokens;
  std::size_t sound_bytes = 0;  // Of the content's start, before anything was in doubt.
  std::string next;             // How the content went on.

  [[nodiscard]] std::size_t tokens() const { return content_tokens + reasoning_tokens; }
  [[nodiscard]] std::string_view sound() const {
    return std::string_view(content).substr(0, sound_bytes);
  }
  // What a server is asked to continue. After a trailing space, models write poorly.
  [[nodiscard]] std::string_view prefix() const;
  [[nodiscard]] std::string after_prefix() const;
};

// How a second reply joins what was shown.
enum class Join {
  kContinues,     // The server has shown a prompt that ends in the content.
  kHasContinued,  // It cannot show one, but has gone on word for word as a first run did.
  kMayContinue,   // It was given the content, and only its opening can tell what it made of that.
  kFollows,       // A fresh run, after nothing but reasoning.
  kRepeats,       // A fresh run, which is of use only if it begins with the same content.
  kCalls,         // A fresh run, for its tool calls.
};

constexpr bool continues(Join join) { return join <= Join::kMayContinue; }

// Takes out of a second reply's events what the client already has, and adds up the tokens.
class Seam {
 public:
  Seam(Shown shown, Join join);
  Seam(const Seam&) = delete;

  void apply(Event& event);

  [[nodiscard]] const Shown& shown() const { return shown_; }
  [[nodiscard]] Join join() const { return join_; }
  // Whether the reply has turned out not to fit.
  [[nodiscard]] bool torn() const { return torn_; }
  // Whether it opens with the words that the first run wrote next, as no new turn would.
  [[nodiscard]] bool retraces_first_run() const;

 private:
  // Swallows a text for as long as it repeats another.
  class Overlap {
   public:
    explicit Overlap(std::string_view known) : known_(known) {}

    // What is new. If the texts turn out to differ, that is all that came.
    std::string pass(std::string_view piece);
    // At the end: what was swallowed, unless it was all of the known text.
    std::string flush();
    [[nodiscard]] bool differs() const { return differs_; }

   private:
    std::string_view known_;
    std::size_t matched_ = 0;
    bool differs_ = false;
  };

  void take_content(std::string_view piece, bool ends, Event& event);
  void take_reasoning(std::string_view piece, bool ends, Event& event);
  [[nodiscard]] bool opens_falsely() const;
  void add_up(Usage& usage) const;

  Shown shown_;
  Join join_;
  Overlap content_;
  Overlap spaces_;  // Those after the prefix.
  Overlap reasoning_;
  std::string opening_;    // Of the new content.
  bool answered_ = false;  // Content or a call has come.
  bool called_ = false;
  bool parted_ = false;  // New reasoning has been set off from the old.
  bool ended_ = false;
  bool torn_ = false;
};

}  // namespace cled::judge
