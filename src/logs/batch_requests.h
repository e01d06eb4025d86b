#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "logs/files.h"
#include "records/json_document.h"

namespace cled::logs {

// Whether it is a row of the input of a batch, in OpenAI's or Anthropic's form.
bool is_batch_request(records::Json row);

// The requests of batches by their `custom_id`, kept in a temporary file. Threads may share one.
class BatchRequests {
 public:
  // Takes the files that hold such requests out of the list, unless that would leave none.
  BatchRequests(std::vector<ListedFile>& files, const Source& source);

  // The row. Empty if there is none, or if different ones have that id. Throws Error.
  [[nodiscard]] std::string find(const std::string& id) const;

 private:
  void add(const std::string& file);
  [[nodiscard]] std::string read_at(std::uint64_t offset, std::size_t bytes) const;

  File rows_;
  std::uint64_t bytes_ = 0;
  std::deque<std::uint64_t> index_;  // Sorted. A hash of the id, above the row's offset.
};

}  // namespace cled::logs
