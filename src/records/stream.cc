#include "records/stream.h"

#include <fmt/core.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <optional>

#include "cled/error.h"
#include "records/line_reader.h"

namespace cled::records {
namespace {

constexpr int kMaxBlocksInFlight = 48;

struct Job {
  std::string_view file;
  Layout layout = Layout::kOneText;
  Block block;
  std::unique_ptr<Batch> batch;
  std::vector<std::string> errors;
};
using JobPointer = std::shared_ptr<Job>;

// Undoes what editors and shells do to a text. Many line ends in a row are the model's doing.
void tidy_text(std::string& text) {
  constexpr std::size_t kMaxClosingLineEnds = 4;
  std::size_t size = 0;
  for (const char c : text) {
    while (c == '\n' && size > 0 && text[size - 1] == '\r') --size;
    text[size++] = c;
  }
  text.resize(size);
  const std::size_t content = text.find_last_not_of('\n') + 1;
  if (size - content <= kMaxClosingLineEnds) text.resize(content);
}

// Cuts the files into jobs, one file after another.
class JobReader {
 public:
  explicit JobReader(const Source& source) : files_(source.files), layout_(source.layout) {
    if (files_.empty()) files_.emplace_back(kStandardInput);
  }

  JobPointer next() {
    for (; index_ < files_.size(); close()) {
      const std::string& file = files_[index_];
      auto job = std::make_shared<Job>();
      job->file = file;
      const bool named_as_records =
          has_extension(file, ".jsonl") || has_extension(file, ".jsonl.gz");
      job->layout = named_as_records ? Layout::kRecords : layout_;
      try {
        if (!reader_) reader_.emplace(file);
        if (job->layout != Layout::kOneText) {
          if (reader_->next(job->block)) return job;
          continue;
        }
        job->block.bytes = reader_->read_all();
      } catch (const Error& error) {
        job->errors.emplace_back(error.what());
      }
      close();
      return job;
    }
    return nullptr;
  }

 private:
  void close() {
    reader_.reset();
    ++index_;
  }

  std::vector<std::string> files_;
  Layout layout_;
  std::size_t index_ = 0;
  std::optional<LineReader> reader_;
};

void run(Job& job, RecordParser parser) {
  const auto add = [&](std::string_view bytes, std::size_t line) {
    Record record{job.file, line, bytes};
    try {
      if (job.layout == Layout::kRecords) parser.parse(bytes, record);
      job.batch->add(record);
    } catch (const Error& error) {
      job.errors.push_back(fmt::format("{}: {}", record.place(), error.what()));
    }
  };
  if (job.layout == Layout::kOneText) {
    tidy_text(job.block.bytes);
    add(job.block.bytes, 0);
  } else {
    for_each_line(job.block, add);
  }
  job.block = {};
}

}  // namespace

void stream_batches(const Source& source, const std::function<std::unique_ptr<Batch>()>& new_batch,
                    const OnError& on_error) {
  const RecordParser parser(source.fields);
  JobReader reader(source);
  const auto read = [&](tbb::flow_control& control) {
    JobPointer job = reader.next();
    if (!job) control.stop();
    return job;
  };
  const auto work = [&](JobPointer job) {
    if (job->errors.empty()) {
      job->batch = new_batch();
      run(*job, parser);
    }
    return job;
  };
  const auto finish = [&](const JobPointer& job) {
    if (job->batch) job->batch->finish();
    for (const std::string& error : job->errors) on_error(error);
  };
  tbb::parallel_pipeline(
      std::min(2 * tbb::this_task_arena::max_concurrency(), kMaxBlocksInFlight),
      tbb::make_filter<void, JobPointer>(tbb::filter_mode::serial_in_order, read) &
          tbb::make_filter<JobPointer, JobPointer>(tbb::filter_mode::parallel, work) &
          tbb::make_filter<JobPointer, void>(tbb::filter_mode::serial_in_order, finish));
}

}  // namespace cled::records
