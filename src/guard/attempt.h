#pragma once

#include <optional>
#include <string>

#include "guard/asking.h"
#include "judge/reading.h"

namespace cled::serving {

// How bad an answer is, from the best to the worst.
enum class Gravity { kClean, kFlagged, kStrict, kDisproved, kBlank, kFailed };

// The words for a client.
Problem problem_of(const CallFailure& failure);

// One upstream's reply to a request, judged as it arrives. It decides nothing.
class Attempt {
 public:
  // Asks at once, or as soon as its request is prepared. The context must outlive it.
  Attempt(Context& context, ReplicaPtr asked, Plan how);
  Attempt(const Attempt&) = delete;

  // False if the event is another call's.
  bool take(CallEvent& event);
  // Drops the connection unless the reply is whole, and gives up on its verification.
  void cancel();
  // How many of the reading's frames may go to the client. `can_act` as in Hold::Stakes.
  std::size_t releasable(bool can_act);

  // Whether the head is there, with enough of an error's body to tell its kind, or a problem.
  [[nodiscard]] bool answered() const { return answered_; }
  // Whether all that can be known of it is known. A server may still hold its connection open.
  [[nodiscard]] bool done() const { return answered_ && is_whole() && !job_.running(); }
  [[nodiscard]] bool ended() const { return ended_; }
  // No request went out, since the server would not have continued.
  [[nodiscard]] bool unfit() const { return answered_ && call_ == 0; }
  [[nodiscard]] bool has_extras() const { return has_extras_; }
  [[nodiscard]] bool has_added_fields() const { return added_ && added_->any(); }
  [[nodiscard]] bool served() const { return head.status / 100 == 2; }
  [[nodiscard]] bool failed() const;
  // Whether the server took the request, and then failed.
  [[nodiscard]] bool broke() const;
  // False for an error, or a reply that cled is not to read or cannot.
  [[nodiscard]] bool readable() const { return reading_.has_value(); }
  [[nodiscard]] judge::Reading& reading() { return *reading_; }
  [[nodiscard]] const judge::Reading& reading() const { return *reading_; }
  [[nodiscard]] const judge::Answer& answer() const { return reading_->answer(); }
  [[nodiscard]] bool streamed() const { return readable() && reading_->streamed(); }
  [[nodiscard]] std::size_t held_bytes() const {
    return readable() ? reading_->held_bytes() : unread.size();
  }
  [[nodiscard]] Time hold_deadline() const { return hold_.deadline(); }

  // The gravest, or null.
  [[nodiscard]] const judge::Flag* flag() const;
  [[nodiscard]] bool flagged() const { return flag() != nullptr; }
  // Null if the flag is about no text in particular.
  [[nodiscard]] const judge::Text* flagged_text() const {
    return readable() ? answer().flagged_text() : nullptr;
  }
  [[nodiscard]] bool is_fixed_output() const { return own_flag_ && readable(); }
  [[nodiscard]] Gravity gravity() const;
  // Whether it is flagged, or was clean to its end.
  [[nodiscard]] bool judged() const;
  [[nodiscard]] bool lost_in_part() const;
  [[nodiscard]] bool awaits_verification() const;
  // Requires that it is readable and done.
  [[nodiscard]] Subject take_subject();

  const ReplicaPtr upstream;
  ReplicaPtr source = upstream;  // Who wrote the reply: the upstream, or the replica that it chose.
  Plan plan;
  Head head;
  std::string unread;  // Of the body, if it is not readable.
  std::optional<CallFailure> failure;
  std::optional<Audit> audit;  // If it was verified before delivery.
  const Time begun;
  Time last_heard = begun;         // When it began, or last gave an event.
  std::optional<Time> first_text;  // Or a whole reply.
  bool noted = false;              // Whether the pool has been told of its head.

 private:
  [[nodiscard]] bool is_whole() const {
    return ended_ || (readable() && reading_->settled() && !reading_->gave_up());
  }
  [[nodiscard]] std::string lane() const;
  Job<> ask();
  void take_head(Head given);
  void take_error(bool is_last);
  void read(std::string_view bytes, bool is_last);
  void look_for_fixed_output();
  Job<> look_for_empty_tokens();
  Job<> examine();

  Context& context_;
  const ClientRequest& request_ = context_.request;
  std::optional<Occupation> occupation_{std::in_place, upstream};
  CallId call_ = 0;
  const Format* format_ = &request_.format;
  bool has_extras_ = false;
  std::optional<AddedFields> added_;
  std::optional<Subject> subject_;
  judge::Hold hold_{context_.settings.hold, begun};
  std::optional<judge::Reading> reading_;
  std::optional<judge::Flag> own_flag_;  // For a fixed output, or for what an error says.
  bool answered_ = false;
  bool ended_ = false;
  bool examined_ = false;
  bool compared_opening_ = false;
  bool compared_whole_ = false;
  Job<> job_;  // It asks, and later examines.
};

}  // namespace cled::serving
