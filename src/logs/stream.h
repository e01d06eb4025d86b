#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/progress.h"
#include "logs/rows.h"
#include "logs/source.h"
#include "records/record.h"

namespace cled::logs {

// Of a row's records, those from `first` on that are one answer's.
inline std::span<const records::Record> answer_at(std::span<const records::Record> records,
                                                  std::size_t first) {
  std::size_t end = first + 1;
  while (end < records.size() && !records[end].begins_answer) ++end;
  return records.subspan(first, end - first);
}

// A line, an array's item, a table's row or a whole text. The views last as long as the call.
struct Row {
  const std::shared_ptr<const Shape>& shape;
  std::string_view source;  // As it was written, with any line end.
  std::size_t number;       // As in its place.
  std::span<const records::Record> records{};
  bool failed = false;  // It cannot be read, or records a request that failed.
  std::span<const records::Record> repeated{};    // Further ones, which an earlier row has had.
  std::span<const std::string_view> failed_at{};  // As Answers::failed.
};

struct Totals {
  std::size_t rows = 0;
  std::size_t texts = 0;
  std::size_t failed_requests = 0;
  std::size_t rows_without_text = 0;  // Besides those.
  std::size_t errors = 0;
  bool is_whole = true;  // No error has cost more than its own row.
  std::vector<std::string> layouts;
  std::vector<std::shared_ptr<const Shape>> files;  // Those that were read.
};

// Takes a message that begins with the place of the problem.
using OnError = std::function<void(const std::string&)>;

// The work on a run of consecutive rows.
class Batch {
 public:
  virtual ~Batch() = default;
  virtual void add(const Row& row) = 0;  // On any thread. May throw Error, with no place.
  virtual void finish() = 0;             // One batch at a time, in input order.
};
using NewBatch = std::function<std::unique_ptr<Batch>()>;

// `map(row, result)` runs on all threads and adds to one Result for each run of rows;
// `collect(result)` gets those in input order. Both must outlive the batches.
template <typename Result, typename Map, typename Collect>
NewBatch batches_of(const Map& map, Collect& collect) {
  class MappedBatch final : public Batch {
   public:
    MappedBatch(const Map& mapper, Collect& collector) : map_(mapper), collect_(collector) {}
    void add(const Row& row) override { map_(row, result_); }
    void finish() override { collect_(std::move(result_)); }

   private:
    const Map& map_;
    Collect& collect_;
    Result result_{};
  };
  return [&map, &collect] { return std::make_unique<MappedBatch>(map, collect); };
}

// Reads a source in constant memory. A bad row costs that row, and a file that cannot be read costs
// the rest of that file.
class Reader {
 public:
  // Throws Error for an invalid pointer. Progress is in megabytes.
  Reader(Source source, OnError on_error, Progress progress = ignore_progress);
  Reader(Reader&&) noexcept;
  ~Reader();

  // Works through a few batches. False once there are no more.
  bool advance(const NewBatch& new_batch);
  // Works through all that remain.
  const Totals& finish(const NewBatch& new_batch);

 private:
  class State;
  std::unique_ptr<State> state_;
};

template <typename Result, typename Map, typename Collect>
Totals stream_rows(const Source& source, Map map, Collect collect, const OnError& on_error,
                   const Progress& progress = ignore_progress) {
  return Reader(source, on_error, progress).finish(batches_of<Result>(map, collect));
}

// The same with `map(record, result)`, for each text of each row.
template <typename Result, typename Map, typename Collect>
Totals stream(const Source& source, Map map, Collect collect, const OnError& on_error,
              const Progress& progress = ignore_progress) {
  const auto map_row = [&map](const Row& row, Result& result) {
    for (const records::Record& record : row.records) map(record, result);
  };
  return stream_rows<Result>(source, map_row, std::move(collect), on_error, progress);
}

}  // namespace cled::logs
