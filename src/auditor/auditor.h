#pragma once

#include <chrono>
#include <future>
#include <memory>
#include <span>
#include <string>

#include "audit/audit.h"
#include "records/record.h"

namespace cled::serving {

struct AuditorSettings {
  std::string url;  // With the options of an upstream.
  std::string model;
  std::string backend = "generic";
  std::string ca_file;
  verify::Sampling assumed;  // Where a row does not say.
  double noise_limit = verify::kNoiseLimit;
  int concurrency = 8;
  int timeout = 120;  // Seconds.
};

// Scores the answers of a log on a trusted server, from a thread of its own. Thread-safe.
class Auditor {
 public:
  // Throws Error unless the server is there and can score.
  explicit Auditor(const AuditorSettings& settings);
  // Gives up on what is not done.
  ~Auditor();

  // `texts` are those of one answer.
  std::future<Audit> submit(std::span<const records::Record> texts);

 private:
  class Worker;
  std::unique_ptr<Worker> worker_;
};

// What to tell the user of so many verdicts, or nothing.
std::string advice_on(std::size_t clean, std::size_t corrupted);

}  // namespace cled::serving
