#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/files.h"
#include "lab/campaign/output.h"
#include "lab/campaign/schedule.h"

namespace cled::lab {

// One fault on its next few inputs.
struct Entry {
  std::size_t number = 0;
  std::size_t from = 0;  // It covers its inputs in [from, through).
  std::size_t through = 0;
  std::optional<Flip> flip{};     // None for the healthy pass.
  std::vector<Output> outputs{};  // Of a fault, only those that changed.
};

// With its checksum and its line end.
std::string journal_line(const Entry& entry);

// A campaign's work so far. It only grows, by whole checksummed lines, so a line that a crash cut
// short is simply done again. Every method throws Error.
class Journal {
 public:
  // A missing file is an empty journal.
  Journal(std::filesystem::path file, const Schedule& schedule);

  [[nodiscard]] std::size_t through(std::size_t fault) const {
    return fault < coverage_.size() ? coverage_[fault].through : 0;
  }
  [[nodiscard]] bool is_done(std::size_t fault) const {
    return through(fault) >= schedule_.end_input(fault);
  }
  [[nodiscard]] bool is_relevant(std::size_t fault) const {
    return fault < coverage_.size() && coverage_[fault].has_outputs;
  }

  // On disk when it returns. The caller holds the folder's lock.
  void append(std::span<const Entry> entries);

  // By fault, and then by input.
  void for_each(const std::function<void(const Entry&)>& visit) const;

 private:
  struct Coverage {
    std::size_t through = 0;
    bool has_outputs = false;
  };
  struct Line {
    std::uint32_t fault;
    std::uint32_t size;
    std::uint64_t offset;
  };

  [[nodiscard]] bool may_follow(const Entry& entry) const;
  void note(const Entry& entry, std::size_t line_size);

  std::filesystem::path file_;
  Schedule schedule_;
  std::vector<Coverage> coverage_;
  std::vector<Line> lines_;
  std::uint64_t size_ = 0;  // Of the whole lines.
};

}  // namespace cled::lab
