#include "training/dataset.h"

#include <fmt/core.h>

#include <string>
#include <unordered_map>

#include "cled/error.h"
#include "features/paper/features.h"

namespace cled::training {
namespace {

[[noreturn]] void stop(const std::string& message) { throw Error(message); }

std::string key_text(const records::Record& record, std::string_view field) {
  const records::Json value = record.row[field];
  if (value.is_object() || value.is_array()) {
    throw Error(fmt::format("\"{}\" is an object or a list; write a string or a number", field));
  }
  return value.scalar();
}

std::optional<std::size_t> onset_of(const records::Record& record) {
  const std::optional<std::size_t> onset = records::count_of(record.row["onset"]);
  if (record.row["onset"].given() && !(onset && *onset <= record.text.size()))
    throw Error(
        R"("onset" is not a byte of the text; write where the damage begins, or leave it out)");
  return onset;
}

class KeyNumbers {
 public:
  std::uint32_t operator()(const std::string& key) {
    if (key.empty()) return kNoKey;
    return numbers_.try_emplace(key, static_cast<std::uint32_t>(numbers_.size())).first->second;
  }

 private:
  std::unordered_map<std::string, std::uint32_t> numbers_;
};

}  // namespace

bool is_corrupted(const records::Record& record, Unlabelled unlabelled) {
  const std::optional<bool> label = record.corrupted();
  if (!label && unlabelled == Unlabelled::kRefuse) {
    throw Error(
        R"(the text has no label; give JSON Lines with "label": 1 for corrupted or 0 for healthy)");
  }
  return label.value_or(false);
}

bool has_own_label(const records::Record& record) {
  return record.ends_row || !record.corrupted().value_or(false);
}

Dataset read_dataset(const logs::Source& source, FeatureSet set, const Progress& progress) {
  struct Row {
    bool corrupted;
    std::string group;
    std::string input;
    features::paper::Values values{};
    Example example{};
  };
  Dataset dataset;
  forest::Samples& samples = dataset.samples;
  samples.feature_count = set == FeatureSet::kPaper ? features::paper::kFeatures.size() : 0;
  KeyNumbers groups;
  KeyNumbers inputs;
  logs::stream<std::vector<Row>>(
      source,
      [set](const records::Record& record, std::vector<Row>& rows) {
        if (!has_own_label(record)) return;
        Row row{is_corrupted(record, Unlabelled::kRefuse), key_text(record, "group"),
                key_text(record, "input_id")};
        if (set == FeatureSet::kPaper) {
          row.values = features::paper::extract(record.text);
        } else {
          row.example = {std::string(record.text),
                         std::string(record.prompt),
                         record.ending,
                         onset_of(record),
                         records::truth_of(record.row["needs_context"]).value_or(false),
                         record.channel};
        }
        rows.push_back(std::move(row));
      },
      [&](std::vector<Row> rows) {
        for (Row& row : rows) {
          if (set == FeatureSet::kPaper) {
            samples.values.insert(samples.values.end(), row.values.begin(), row.values.end());
          } else {
            dataset.examples.push_back(std::move(row.example));
          }
          samples.corrupted.push_back(row.corrupted ? 1 : 0);
          dataset.keys.push_back({groups(row.group), inputs(row.input)});
        }
        progress("reading texts", samples.size(), 0);
      },
      stop);
  return dataset;
}

void require_both_classes(std::size_t healthy, std::size_t corrupted) {
  if (healthy == 0 && corrupted == 0)
    throw Error("the input holds no texts; give labelled records");
  if (healthy == 0 || corrupted == 0) {
    throw Error(
        fmt::format("the input holds one class only: {} healthy and {} corrupted texts; add texts "
                    "with label {}",
                    healthy, corrupted, healthy == 0 ? 0 : 1));
  }
}

}  // namespace cled::training
