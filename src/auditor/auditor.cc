#include "auditor/auditor.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <thread>

#include "http/loop.h"
#include "logs/exchange.h"

namespace cled::serving {
namespace {

Subject subject_of(std::span<const records::Record> texts, const verify::Sampling& assumed) {
  const records::Provenance& asked = texts.front().provenance;
  const auto blank_subject = [&] {
    if (const Format* format = logs::format_of_request(asked.request))
      return Subject(*format, asked.request, assumed);
    const std::string chat = logs::chat_request_of(asked);
    return Subject(kChat, records::JsonDocument(chat).root(), assumed);
  };
  Subject subject = blank_subject();
  subject.model = texts.front().model;
  subject.add_tokens(asked.choice);
  const auto content = std::ranges::find(texts, Channel::kContent, &records::Record::channel);
  const bool has_content = content != texts.end();
  const FinishReason reason = has_content ? content->ending.finish_reason : FinishReason::kUnknown;
  subject.conclude(has_content ? std::string(content->text) : "", asked.has_more || !has_content,
                   reason == FinishReason::kStop     ? "stop"
                   : reason == FinishReason::kLength ? "length"
                                                     : "",
                   texts.front().answer_tokens);
  return subject;
}

}  // namespace

class Auditor::Worker {
 public:
  explicit Worker(const AuditorSettings& given)
      : settings(given),
        trust_(given.ca_file),
        server_{&loop_.dispatcher(), Upstream::parse(given.url, backend_named(given.backend)),
                std::chrono::seconds(given.timeout)} {
    const Reply reply = loop_.run(server_.list_models(std::chrono::seconds(10)));
    const std::string name = server_.upstream.name();
    if (reply.failure || reply.head.status == 401 || reply.head.status == 403)
      throw Error(name + ": " + problem_in(reply));
    if (server_.upstream.backend->scoring == Backend::Scoring::kNever)
      throw Error(name +
                  " cannot score answers; give the URL of vLLM, SGLang or llama.cpp, and --backend "
                  "if it does not say which it is");
    server_.model = server_.upstream.model.empty() ? given.model : server_.upstream.model;
    if (!server_.model.empty() && server_.models.size() + server_.adapters.size() > 1 &&
        !is_listed(server_.model))
      throw Error(fmt::format("{} has no such model; give --model one of: {}", name,
                              fmt::join(server_.models, ", ")));
    thread_ = std::jthread([this](const std::stop_token& stop) {
      loop_.run_until([&] { return start_jobs(), stop.stop_requested(); },
                      std::chrono::milliseconds(10));
    });
  }

  std::future<Audit> submit(Subject subject) {
    const std::lock_guard lock(mutex_);
    return waiting_.emplace_back(Entry{std::move(subject), {}}).result.get_future();
  }

  [[nodiscard]] bool truncates_first() const { return server_.upstream.backend->truncates_first; }

  const AuditorSettings settings;

 private:
  struct Entry {
    Subject subject;
    std::promise<Audit> result;
  };

  [[nodiscard]] bool is_listed(const std::string& model) const {
    return std::ranges::count(server_.models, model) + std::ranges::count(server_.adapters, model) >
           0;
  }

  Job<> score(Entry entry) {
    constexpr int kRetries = 8;
    Target target = server_;
    if (target.model.empty())
      target.model = target.models.size() == 1 && !is_listed(entry.subject.model)
                         ? target.models.front()
                         : entry.subject.model;
    Job<Audit> job = audit(target, entry.subject, settings.noise_limit, kRetries);
    entry.result.set_value(co_await job);
  }

  void start_jobs() {
    std::erase_if(jobs_, [](const Job<>& job) { return !job.running(); });
    const std::lock_guard lock(mutex_);
    for (; !waiting_.empty() && std::ssize(jobs_) < settings.concurrency; waiting_.pop_front()) {
      Job<> job = score(std::move(waiting_.front()));
      if (job.running()) jobs_.push_back(std::move(job));
    }
  }

  Trust trust_;
  Loop loop_{trust_};
  Target server_;
  std::mutex mutex_;
  std::list<Entry> waiting_;
  std::list<Job<>> jobs_;
  std::jthread thread_;
};

Auditor::Auditor(const AuditorSettings& settings) : worker_(std::make_unique<Worker>(settings)) {}
Auditor::~Auditor() = default;

std::future<Audit> Auditor::submit(std::span<const records::Record> texts) {
  verify::Sampling assumed = worker_->settings.assumed;
  assumed.truncates_first = worker_->truncates_first();
  return worker_->submit(subject_of(texts, assumed));
}

std::string advice_on(std::size_t clean, std::size_t corrupted) {
  if (corrupted < 3 || corrupted <= clean) return {};
  return "Most answers fail, so the server is probably not the same model, quantisation or chat "
         "template as the one that wrote them.";
}

}  // namespace cled::serving
