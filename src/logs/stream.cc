#include "logs/stream.h"

#include <tbb/parallel_for_each.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <optional>

#include "logs/account.h"
#include "logs/batch_requests.h"
#include "logs/opening.h"

namespace cled::logs {
namespace {

using JobPointer = std::shared_ptr<Job>;

std::size_t jobs_at_once() {
  constexpr int kMost = 24;
  return std::min(2 * tbb::this_task_arena::max_concurrency(), kMost);
}

// Cuts the files into jobs, one file after another.
class JobReader {
 public:
  explicit JobReader(const Source& source) : source_(source), files_(list_files(source)) {}

  JobPointer next() {
    if (index_ == files_.size()) return nullptr;
    auto job = std::make_shared<Job>();
    try {
      if (!file_) file_.emplace(open_rows(files_[index_], source_));
      job->shape = file_->shape;
      job->ends_file = !file_->rows->next(file_->input, job->rows);
    } catch (const Error& error) {
      job->fatal = error.what();
      job->ends_file = true;
    }
    job->rows_before = std::exchange(rows_, rows_ + job->rows.spans.size());
    job->bytes_read = bytes_before_ + (file_ ? file_->input.bytes_read() : 0);
    if (job->ends_file) {
      bytes_before_ += files_[index_++].bytes;
      file_.reset();
    }
    return job;
  }

  [[nodiscard]] const BatchRequests& batch_requests() const { return batch_requests_; }

  [[nodiscard]] std::uint64_t total_bytes() const {
    std::uint64_t total = 0;
    for (const ListedFile& file : files_) total += file.bytes;
    return total;
  }

 private:
  const Source& source_;
  std::vector<ListedFile> files_;
  const BatchRequests batch_requests_{files_, source_};
  std::size_t index_ = 0;
  std::optional<OpenFile> file_;
  std::size_t rows_ = 0;
  std::uint64_t bytes_before_ = 0;
};

}  // namespace

class Reader::State {
 public:
  State(Source given, OnError on_error, Progress show)
      : source(std::move(given)), account(source, std::move(on_error)), progress(std::move(show)) {}

  void work(Job& job, const NewBatch& new_batch) const {
    if (job.rows.spans.empty()) return;
    job.batch = new_batch();
    job.parse(parser, reader.batch_requests(), source.share);
  }

  void settle(const Job& job) {
    constexpr std::uint64_t kMegabyte = 1'000'000;
    account.add(job);
    progress("megabytes read", job.bytes_read / kMegabyte,
             job.bytes_read <= total_bytes ? total_bytes / kMegabyte : 0);
  }

  void close() {
    if (!std::exchange(closed, true)) account.close();
  }

  const Source source;
  const RowParser parser{source};
  JobReader reader{source};
  const std::uint64_t total_bytes = reader.total_bytes();
  RecentRows recent;
  Account account;
  Progress progress;
  bool closed = false;
};

Reader::Reader(Source source, OnError on_error, Progress progress)
    : state_(std::make_unique<State>(std::move(source), std::move(on_error), std::move(progress))) {
}
Reader::Reader(Reader&&) noexcept = default;
Reader::~Reader() = default;

bool Reader::advance(const NewBatch& new_batch) {
  std::vector<JobPointer> jobs;
  while (jobs.size() < 2 * jobs_at_once() && jobs.emplace_back(state_->reader.next())) {
  }
  const bool more = jobs.back() != nullptr;
  if (!more) jobs.pop_back();
  tbb::parallel_for_each(jobs, [&](const JobPointer& job) { state_->work(*job, new_batch); });
  for (const JobPointer& job : jobs) job->find_repeats(state_->recent);
  tbb::parallel_for_each(jobs, [](const JobPointer& job) { job->pass_the_rest(); });
  for (const JobPointer& job : jobs) state_->settle(*job);
  if (!more) state_->close();
  return more;
}

const Totals& Reader::finish(const NewBatch& new_batch) {
  // A pipeline reads on any thread.
  while (state_->source.open && advance(new_batch)) {
  }
  // A pipeline leaks the jobs under way if a stage throws, so a failure waits until it has drained.
  std::exception_ptr failure;
  std::atomic<bool> failed = false;
  const auto read = [&](tbb::flow_control& control) {
    JobPointer job = failed ? nullptr : state_->reader.next();
    if (!job) control.stop();
    return job;
  };
  const auto work = [&](JobPointer job) {
    state_->work(*job, new_batch);
    return job;
  };
  const auto find_repeats = [&](JobPointer job) {
    job->find_repeats(state_->recent);
    return job;
  };
  const auto pass_the_rest = [](JobPointer job) {
    job->pass_the_rest();
    return job;
  };
  const auto settle = [&](const JobPointer& job) {
    try {
      if (!failed) state_->settle(*job);
    } catch (...) {
      failure = std::current_exception();
      failed = true;
    }
  };
  tbb::parallel_pipeline(
      jobs_at_once(),
      tbb::make_filter<void, JobPointer>(tbb::filter_mode::serial_in_order, read) &
          tbb::make_filter<JobPointer, JobPointer>(tbb::filter_mode::parallel, work) &
          tbb::make_filter<JobPointer, JobPointer>(tbb::filter_mode::serial_in_order,
                                                   find_repeats) &
          tbb::make_filter<JobPointer, JobPointer>(tbb::filter_mode::parallel, pass_the_rest) &
          tbb::make_filter<JobPointer, void>(tbb::filter_mode::serial_in_order, settle));
  if (failure) std::rethrow_exception(failure);
  state_->close();
  return state_->account.totals;
}

}  // namespace cled::logs
