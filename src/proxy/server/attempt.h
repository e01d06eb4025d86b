#pragma once

#include <memory>
#include <optional>

#include "proxy/http/call.h"
#include "proxy/http/inflater.h"
#include "proxy/server/state.h"
#include "proxy/wire/reading.h"

namespace cled::proxy {

// A request to generate, as it is judged.
struct Job {
  const Format& format;
  Question question;
  Sensitivity sensitivity;
  Checking checking;
  bool sampled;
};

// Counts and logs the failure, and words it for the client.
Problem report_failure(State& state, std::size_t upstream, const CallFailed& failure);

// One upstream's reply to a job, judged as it arrives. A failed call becomes problem().
class Attempt {
 public:
  Attempt(State& state, const Job& job, std::size_t upstream, std::unique_ptr<Call> call)
      : state_(state), job_(job), upstream_(upstream), call_(std::move(call)) {}

  Task<> ask(const Head& head, const std::string& body);
  // Reads and judges a little more, unless the deadline comes first.
  Task<> advance(Clock::time_point deadline);
  // Drops the connection unless the reply is whole.
  void hang_up() { call_.reset(); }

  [[nodiscard]] std::size_t upstream() const { return upstream_; }
  [[nodiscard]] const Head& head() const { return head_; }
  [[nodiscard]] Call& call() { return *call_; }
  [[nodiscard]] const std::optional<Problem>& problem() const { return problem_; }
  // False for an error, or an encoding that cled does not know.
  [[nodiscard]] bool readable() const { return reading_.has_value(); }
  [[nodiscard]] Reading& reading() { return *reading_; }
  [[nodiscard]] const Answer& answer() const { return reading_->answer(); }
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] bool served() const { return head_.status / 100 == 2; }
  [[nodiscard]] bool failed() const;
  [[nodiscard]] bool is_fixed_output() const { return is_fixed_output_; }
  [[nodiscard]] bool flagged() const;
  // Whether it is flagged, or was clean to its end.
  [[nodiscard]] bool judged() const;
  [[nodiscard]] bool lost_in_part() const;
  // The model's name as a label.
  [[nodiscard]] const std::string& model() const { return model_; }

 private:
  void look_for_fixed_output();

  State& state_;
  const Job& job_;
  std::size_t upstream_;
  std::unique_ptr<Call> call_;
  Head head_;
  std::string model_;
  std::optional<Problem> problem_;
  std::optional<Inflater> inflater_;
  std::optional<Reading> reading_;
  bool ended_ = false;
  bool is_fixed_output_ = false;
  bool compared_opening_ = false;
  bool compared_whole_ = false;
};

}  // namespace cled::proxy
