#include "training/dataset.h"

#include <fmt/core.h>

#include <string>
#include <unordered_map>

#include "cled/error.h"
#include "features/table.h"

namespace cled::training {
namespace {

[[noreturn]] void stop(const std::string& message) { throw Error(message); }

bool is_corrupted(const records::Record& record, Unlabelled unlabelled) {
  const std::optional<bool> label = record.corrupted();
  if (!label && unlabelled == Unlabelled::kRefuse) {
    throw Error(
        R"(the text has no label; give JSON Lines with "label": 1 for corrupted or 0 for healthy)");
  }
  return label.value_or(false);
}

std::string key_text(const records::JsonValue& value, std::string_view field) {
  if (value.type == records::JsonValue::Type::kContainer) {
    throw Error(fmt::format("\"{}\" is an object or a list; write a string or a number", field));
  }
  return std::string(value.text);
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

Dataset read_dataset(const records::Source& source, FeatureSet set, const Progress& progress) {
  struct Row {
    bool corrupted;
    std::string group;
    std::string input;
    features::Values values;
  };
  Dataset dataset;
  forest::Samples& samples = dataset.samples;
  samples.feature_count = features::size_of(set);
  KeyNumbers groups;
  KeyNumbers inputs;
  records::stream<std::vector<Row>>(
      source,
      [](const records::Record& record, std::vector<Row>& rows) {
        rows.push_back({is_corrupted(record, Unlabelled::kRefuse), key_text(record.group, "group"),
                        key_text(record.input_id, "input_id"), features::extract(record.text)});
      },
      [&](const std::vector<Row>& rows) {
        for (const Row& row : rows) {
          samples.values.insert(samples.values.end(), row.values.begin(),
                                row.values.begin() + samples.feature_count);
          samples.corrupted.push_back(row.corrupted ? 1 : 0);
          dataset.keys.push_back({groups(row.group), inputs(row.input)});
        }
        progress("reading texts", samples.size(), 0);
      },
      stop);
  return dataset;
}

Scores read_scores(const records::Source& source, const detail::DetectorModel& model,
                   Unlabelled unlabelled, const Progress& progress) {
  Scores all;
  records::stream<Scores>(
      source,
      [&](const records::Record& record, Scores& scores) {
        (is_corrupted(record, unlabelled) ? scores.corrupted : scores.healthy)
            .push_back(model.score(record.text));
      },
      [&](const Scores& scores) {
        all.healthy.insert(all.healthy.end(), scores.healthy.begin(), scores.healthy.end());
        all.corrupted.insert(all.corrupted.end(), scores.corrupted.begin(), scores.corrupted.end());
        progress("scoring texts", all.healthy.size() + all.corrupted.size(), 0);
      },
      stop);
  return all;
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
