#pragma once

#include <string>
#include <vector>

#include "logs/job.h"

namespace cled::logs {

// Adds up the jobs, and tells of their problems. A mistake in the options, which every row would
// repeat, is told once.
class Account {
 public:
  // The source must outlive it.
  Account(const Source& source, OnError on_error)
      : source_(source), on_error_(std::move(on_error)) {}

  void add(const Job& job);
  void close();

  Totals totals;

 private:
  // The rows at the start of a file that could not be read, while no other could.
  struct Doubt {
    std::vector<std::string> messages;  // The first of them.
    std::size_t rows = 0;
    std::vector<std::string> field_names;
    bool told = false;
  };

  void note(const std::string& text) const;
  void error(const std::string& message, bool costs_more_than_its_row);
  void add_problems(const Job& job);
  void end_file(const Job& job);
  [[nodiscard]] std::string doubt_as_one_error(bool has_ended) const;

  const Source& source_;
  OnError on_error_;
  Doubt doubt_;
  bool file_understood_ = false;
  std::size_t understood_ = 0;
  std::vector<std::string> unread_files_;  // The error of each.
  std::string first_skipped_;
  FieldSet found_;
  std::vector<std::string> field_names_;
};

}  // namespace cled::logs
