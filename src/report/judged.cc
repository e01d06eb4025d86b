#include "report/judged.h"

#include <fmt/core.h>

#include <algorithm>

#include "judge/whole.h"
#include "logs/times.h"
#include "report/examples.h"

namespace cled::report {
namespace {

constexpr std::size_t kNameBytes = 200;

std::size_t bytes_in_loops(std::vector<Reason> reasons) {
  std::ranges::sort(reasons, {}, &Reason::start);
  std::size_t bytes = 0;
  std::size_t counted_to = 0;
  for (const Reason& reason : reasons) {
    if ((reason.kind != "repetition" && reason.kind != "white_space") || reason.end <= counted_to)
      continue;
    bytes += reason.end - std::max(reason.start, counted_to);
    counted_to = reason.end;
  }
  return bytes;
}

// A loop is taken to have its share of the answer's tokens.
void add_waste(std::optional<std::size_t> count, std::size_t bytes, std::size_t looping,
               Waste& waste) {
  constexpr double kBytesOfAToken = 4;
  const double tokens =
      count ? static_cast<double>(*count) : static_cast<double>(bytes) / kBytesOfAToken;
  waste.all_tokens += tokens;
  if (looping == 0) return;
  ++waste.answers;
  waste.tokens += tokens * static_cast<double>(looping) / static_cast<double>(bytes);
  waste.is_from_bytes |= !count;
}

// The row is gone when the result comes, so this keeps what an example needs.
auto verification_of(std::span<const records::Record> texts, bool with_text, const Verify& verify) {
  const auto content = std::ranges::find(texts, Channel::kContent, &records::Record::channel);
  const records::Record& record = content != texts.end() ? *content : texts.front();
  return [wait = verify(texts), example = example_of(record, 1, {}, with_text),
          text = std::string(record.text)](Judged::Answer& answer) mutable -> std::optional<bool> {
    const Verified verified = wait();
    if (verified.reason && !answer.example) {
      mark(example, text, *verified.reason);
      answer.example = std::make_unique<Example>(std::move(example));
    }
    return verified.is_checked ? std::optional(verified.reason.has_value()) : std::nullopt;
  };
}

}  // namespace

void Judged::add(const logs::Row& row, const Detector& detector, Budget budget, bool with_text,
                 bool by_step, const Verify& verify) {
  if (!shape) shape = row.shape;
  for (const std::string_view replica : row.failed_at)
    failed_at.emplace_back(replica.substr(0, kNameBytes));
  for (auto record = row.records.begin(); record != row.records.end();) {
    const records::Record& first = *record;
    const std::optional<double> time =
        by_step ? logs::step_of(first.time) : logs::seconds_of(first.time);
    if (!time && first.time.given() && odd_time.empty())
      odd_time = fmt::format("{:.40} at {}", first.time.as_json(), first.place.text());
    const std::size_t prompt =
        first.prompt.empty() ? 0 : std::hash<std::string_view>()(first.prompt);
    Answer answer{{.time = time.value_or(kNoTime),
                   .row = static_cast<std::uint32_t>(first.place.number),
                   .prompt = static_cast<std::uint32_t>(prompt)},
                  std::string(first.model.substr(0, kNameBytes)),
                  std::string(first.replica.substr(0, kNameBytes))};
    if (verify)
      answer.verify = verification_of(logs::answer_at(row.records, record - row.records.begin()),
                                      with_text, verify);
    std::size_t bytes = 0;
    std::size_t looping = 0;
    do {
      const Report report = judge::report_on(*record, detector, budget);
      channels[record->channel].add(report.corrupted());
      answer.entry.score = std::max(answer.entry.score, report.score);
      answer.entry.texts += answer.entry.texts < UINT16_MAX ? 1 : 0;
      bytes += record->text.size();
      looping += bytes_in_loops(report.reasons);
      if (report.corrupted() && (!answer.example || report.score > answer.example->score))
        answer.example = std::make_unique<Example>(
            example_of(*record, report.score, report.reasons.front(), with_text));
    } while (++record != row.records.end() && !record->begins_answer);
    add_waste(first.answer_tokens, bytes, looping, waste);
    answers.push_back(std::move(answer));
  }
}

}  // namespace cled::report
