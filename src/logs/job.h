#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "logs/parser.h"
#include "logs/stream.h"

namespace cled::logs {

// The keys of at least the last 100,000 rows that had one.
class RecentRows {
 public:
  void add(std::size_t key);
  [[nodiscard]] bool has(std::size_t key) const {
    return newer_.contains(key) || older_.contains(key);
  }

 private:
  std::unordered_set<std::size_t> newer_;
  std::unordered_set<std::size_t> older_;
};

// A run of one file's rows, on its way from the reading through the work to the account.
struct Job {
  struct Problem {
    std::string message;
    bool is_unknown_row;  // It may be no row of a log at all.
  };

  std::shared_ptr<const Shape> shape;  // Null if the file could not be opened.
  Rows rows;
  std::size_t rows_before = 0;
  std::uint64_t bytes_read = 0;  // Of all files so far.
  bool ends_file = false;
  std::string fatal;  // What ended the file early.

  std::unique_ptr<Batch> batch;
  Totals totals;
  std::size_t understood = 0;
  std::vector<Problem> problems;
  FieldSet found;
  std::vector<std::string> field_names;  // Only if some were missed.

  // These pass the rows of the share to the batch. From the first that may repeat an earlier one,
  // they wait for the second step, which jobs take one at a time and in order.
  void parse(const RowParser& parser, const BatchRequests& batch_requests, Share share);
  void find_repeats(RecentRows& recent);
  void pass_the_rest();

 private:
  struct ParsedRow {
    records::Place place;
    std::string_view source;
    std::optional<records::JsonDocument> document{};
    Answers answers{};
    std::optional<Problem> problem{};
    std::size_t repeated = 0;  // Of its records.
  };

  void parse_row(const RowParser& parser, std::size_t index, ParsedRow& row);
  void pass(ParsedRow& row);

  std::vector<std::size_t> keys_;  // Of the rows that have not waited.
  std::deque<ParsedRow> waiting_;
};

}  // namespace cled::logs
