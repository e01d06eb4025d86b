#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "base/files.h"
#include "report/summary.h"

namespace cled::report {

// What the search for faults needs of one answer.
struct Entry {
  double time = kNoTime;
  std::uint32_t file = 0;
  std::uint32_t row = 0;
  std::uint32_t prompt = 0;  // A hash, or 0.
  float score = 0;
  std::uint16_t model = 0;
  std::uint16_t replica = 0;
  std::uint16_t kind = 0;  // 0 if it is clean.
  std::uint16_t texts = 0;

  [[nodiscard]] bool flagged() const { return kind != 0; }
};

// A log's answers in the order of their time, which its rows need not have. What does not fit in
// memory is sorted in a temporary file. Every method may throw Error.
class Timeline {
 public:
  using Visit = std::function<void(const Entry& entry, std::int64_t position)>;

  explicit Timeline(std::size_t entries_in_memory = std::size_t{1} << 19)
      : entries_in_memory_(entries_in_memory) {}

  void add(const Entry& entry);
  void close();  // After the last.

  // If most answers have a time, it holds only those. Otherwise it holds the others, as they came.
  [[nodiscard]] bool has_times() const { return timed_ > 0 && timed_ >= untimed_; }
  [[nodiscard]] std::size_t size() const { return has_times() ? timed_ : untimed_; }
  [[nodiscard]] double first_time() const { return first_time_; }
  [[nodiscard]] double last_time() const { return last_time_; }
  void for_each(const Visit& visit) const;

 private:
  void spill();

  std::size_t entries_in_memory_;
  std::vector<Entry> entries_;
  File spilled_;
  std::vector<std::size_t> run_ends_;
  std::size_t timed_ = 0;
  std::size_t untimed_ = 0;
  double first_time_ = kNoTime;
  double last_time_ = kNoTime;
};

}  // namespace cled::report
