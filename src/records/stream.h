#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "records/record.h"

namespace cled::records {

// How to read a file whose name does not end in .jsonl or .jsonl.gz.
enum class Layout { kOneText, kLines, kRecords };

struct Source {
  std::vector<std::string> files;  // None, or "-", is standard input.
  Layout layout = Layout::kOneText;
  Fields fields;
};

// Takes a message that begins with the place of the problem.
using OnError = std::function<void(const std::string&)>;

// The work on a run of consecutive records.
class Batch {
 public:
  virtual ~Batch() = default;
  virtual void add(const Record& record) = 0;  // On any thread. May throw Error, with no place.
  virtual void finish() = 0;                   // One batch at a time, in input order.
};

void stream_batches(const Source& source, const std::function<std::unique_ptr<Batch>()>& new_batch,
                    const OnError& on_error);

// Reads the source in constant memory. `map(record, result)` runs on all threads and adds to one
// Result for each run of records; `collect(result)` and `on_error` get them in input order.
// A bad line costs that line, and a file that cannot be read costs the rest of that file.
template <typename Result, typename Map, typename Collect>
void stream(const Source& source, Map map, Collect collect, const OnError& on_error) {
  class MappedBatch final : public Batch {
   public:
    MappedBatch(const Map& mapper, Collect& collector) : map_(mapper), collect_(collector) {}
    void add(const Record& record) override { map_(record, result_); }
    void finish() override { collect_(std::move(result_)); }

   private:
    const Map& map_;
    Collect& collect_;
    Result result_{};
  };
  stream_batches(
      source, [&] { return std::make_unique<MappedBatch>(map, collect); }, on_error);
}

}  // namespace cled::records
