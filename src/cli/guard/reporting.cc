#include "cli/guard/reporting.h"

#include <fmt/core.h>

#include <utility>

#include "base/percent.h"
#include "cli/common/console.h"
#include "logs/times.h"

namespace cled::cli {

std::string label_of(const records::Record& record) {
  std::string label = printable(record.name(), 256);
  if (record.turn > 1) label += fmt::format(" turn {}", record.turn);
  if (record.turn > 0 && record.channel != Channel::kContent)
    label += fmt::format(" {}", name_in(kChannelNames, record.channel));
  if (!record.replica.empty()) label += " on " + printable(record.replica, 256);
  return label;
}

std::string origin_as_json(const records::Record& record) {
  if (record.turn == 0) return {};
  std::string json = fmt::format(R"(, "turn": {}, "channel": "{}")", record.turn,
                                 name_in(kChannelNames, record.channel));
  if (!record.model.empty()) json += R"(, "model": )" + records::json_string(record.model);
  if (!record.replica.empty()) json += R"(, "replica": )" + records::json_string(record.replica);
  if (const auto time = logs::seconds_of(record.time))
    json += fmt::format(R"(, "time": "{}")", logs::iso_time(*time));
  return json;
}

std::string evaluation_table(const training::Evaluation& evaluation) {
  std::string table = fmt::format("{} healthy and {} corrupted texts, at threshold {:.3f}\n",
                                  evaluation.healthy, evaluation.corrupted, evaluation.threshold);
  const auto add_rate = [&table](std::string_view name, double rate) {
    table += fmt::format("  {:<20} {:6.2f}%\n", name, rate * 100);
  };
  add_rate("accuracy", evaluation.accuracy);
  add_rate("recall", evaluation.recall);
  add_rate("false-negative rate", evaluation.false_negative_rate());
  add_rate("false-positive rate", evaluation.false_positive_rate);
  table += fmt::format("  {:<20} {:7.4f}\n\n  re-computation      detection\n", "AUROC",
                       evaluation.auroc);
  for (const training::Detection& point : evaluation.detection) {
    table += fmt::format("  {:<20} {:6.2f}%{}\n", percent(point.recomputation), point.recall * 100,
                         point.resolved ? "" : "  (too few healthy texts: none flagged)");
  }
  return table;
}

std::string evaluation_json_members(const training::Evaluation& evaluation) {
  std::string json = fmt::format(
      R"("healthy": {}, "corrupted": {}, "threshold": {}, "accuracy": {}, "recall": {}, )"
      R"("false_negative_rate": {}, "false_positive_rate": {}, "auroc": {}, "detection": [)",
      evaluation.healthy, evaluation.corrupted, evaluation.threshold, evaluation.accuracy,
      evaluation.recall, evaluation.false_negative_rate(), evaluation.false_positive_rate,
      evaluation.auroc);
  const char* separator = "";
  for (const training::Detection& point : evaluation.detection) {
    json += fmt::format(R"({}{{"recomputation": {}, "recall": {}, "resolved": {}}})",
                        std::exchange(separator, ", "), point.recomputation, point.recall,
                        point.resolved);
  }
  return json + ']';
}

}  // namespace cled::cli
