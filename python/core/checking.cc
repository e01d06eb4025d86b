#include <fmt/core.h>
#include <nanobind/ndarray.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <mutex>

#include "base/files.h"
#include "base/percent.h"
#include "base/utf8.h"
#include "cled/stream.h"
#include "detector/file.h"
#include "module.h"
#include "records/line_reader.h"
#include "records/record.h"
#include "text.h"

namespace cled::python {
namespace {

using namespace nb::literals;

using GivenBudget = std::optional<std::variant<double, std::string_view>>;
using GivenThreshold = std::optional<double>;
using GivenTokens = std::optional<std::size_t>;
using GivenReason = std::optional<std::string_view>;

Sensitivity sensitivity_of(const GivenBudget& budget, GivenThreshold threshold) {
  if (budget && threshold) throw Error("there is both a budget and a threshold; give one");
  if (threshold) return Threshold{*threshold};
  if (!budget) return {};
  const auto* written = std::get_if<std::string_view>(&*budget);
  return Budget{written != nullptr ? parse_share(*written, "budget") : std::get<double>(*budget)};
}

Ending ending_of(GivenTokens tokens, GivenReason reason) {
  return {tokens, records::finish_reason_named(reason.value_or(""))};
}

Report with_indices(Report report, const Positions& positions) {
  report.alarm_at = positions.index_of(report.alarm_at);
  for (Reason& reason : report.reasons) {
    reason.start = positions.index_of(reason.start);
    reason.end = positions.index_of(reason.end);
  }
  return report;
}

Report with_indices(Report report, const Text& text) {
  if (!report.corrupted()) return report;
  Positions positions;
  positions.append(text);
  return with_indices(std::move(report), positions);
}

Report check(const Detector& detector, nb::handle given_text, nb::handle given_prompt,
             const GivenBudget& budget, GivenThreshold threshold, GivenTokens tokens,
             GivenReason reason) {
  const Text text(given_text, "the text");
  const Text prompt = Text::optional(given_prompt, "the prompt");
  const nb::gil_scoped_release released;
  return with_indices(
      detector.check(text.bytes(), {sensitivity_of(budget, threshold), prompt.bytes()},
                     ending_of(tokens, reason)),
      text);
}

// Texts, and as many prompts.
class TextBatch {
 public:
  TextBatch(const nb::list& texts, const nb::list& prompts) {
    for (std::size_t i = 0; i < texts.size(); ++i) {
      texts_.emplace_back(texts[i], "texts", i);
      prompts_.push_back(Text::optional(prompts[i], "prompts", i));
    }
  }

  [[nodiscard]] std::size_t size() const { return texts_.size(); }

  // Calls visit(index, text, prompt) without the GIL. 0 threads are all cores.
  template <typename Visit>
  void for_each(int threads, Visit visit) const {
    const nb::gil_scoped_release released;
    const int cores = tbb::this_task_arena::max_concurrency();
    tbb::task_arena(threads == 0 ? cores : std::min(threads, cores)).execute([&] {
      tbb::parallel_for(std::size_t{0}, size(),
                        [&](std::size_t i) { visit(i, texts_[i], prompts_[i].bytes()); });
    });
  }

 private:
  std::vector<Text> texts_;
  std::vector<Text> prompts_;
};

std::vector<Report> check_many(const Detector& detector, const nb::list& texts,
                               const nb::list& prompts, const GivenBudget& budget,
                               GivenThreshold threshold, int threads) {
  const Sensitivity sensitivity = sensitivity_of(budget, threshold);
  const TextBatch batch(texts, prompts);
  std::vector<Report> reports(batch.size());
  batch.for_each(threads, [&](std::size_t i, const Text& text, std::string_view prompt) {
    reports[i] = with_indices(detector.check(text.bytes(), {sensitivity, prompt}), text);
  });
  return reports;
}

std::vector<std::string_view> feature_names(bool paper) {
  std::vector<std::string_view> names;
  for (const FeatureValue& feature : extract_features("", feature_set(paper)))
    names.push_back(feature.name);
  return names;
}

void fill_features(const nb::ndarray<float, nb::ndim<2>, nb::device::cpu>& table,
                   const nb::list& texts, const nb::list& prompts, bool paper, int threads) {
  TextBatch(texts, prompts)
      .for_each(threads, [&](std::size_t row, const Text& text, std::string_view prompt) {
        const auto features = extract_features(text.bytes(), feature_set(paper), prompt);
        for (std::size_t i = 0; i < features.size(); ++i) table(row, i) = features[i].value;
      });
}

// Without the GIL, only the mutex keeps two threads that misuse one from crashing.
class IndexedStream {
 public:
  IndexedStream(const Detector& detector, nb::handle prompt, const GivenBudget& budget,
                GivenThreshold threshold)
      : stream_(detector,
                {sensitivity_of(budget, threshold), Text::optional(prompt, "the prompt").bytes()}) {
  }

  Report feed(nb::handle given) {
    const Text chunk(given, "the chunk");
    const nb::gil_scoped_release released;
    const std::lock_guard lock(mutex_);
    positions_.append(chunk);
    return with_indices(stream_.feed(chunk.bytes()), positions_);
  }

  Report finish(GivenTokens tokens, GivenReason reason) {
    const nb::gil_scoped_release released;
    const std::lock_guard lock(mutex_);
    return with_indices(stream_.finish(ending_of(tokens, reason)), positions_);
  }

 private:
  std::mutex mutex_;
  Stream stream_;
  Positions positions_;
};

// Lines of JSON, as `cled check` reads them.
class RecordChecker {
 public:
  RecordChecker(Detector detector, const GivenBudget& budget, const std::string& text_field,
                const std::string& prompt_field, const std::string& id_field)
      : detector_(std::move(detector)),
        sensitivity_(sensitivity_of(budget, {})),
        parser_({text_field, prompt_field, id_field}) {
    static_cast<void>(detector_.threshold(sensitivity_));
  }

  // The id and the report, or nothing for a blank line.
  std::optional<std::tuple<std::optional<std::string>, Report>> check(const nb::bytes& given) {
    const std::string_view line = without_byte_order_mark({given.c_str(), given.size()});
    if (given.size() > records::kMaxLineBytes)
      throw Error(fmt::format("the line is past the limit of {} MiB; split the text",
                              records::kMaxLineBytes >> 20));
    if (line.find_first_not_of(" \t\r\n") == std::string_view::npos) return std::nullopt;
    records::Record record;
    parser_.parse(line, record);
    return std::tuple(
        record.id.is_name() ? std::optional(valid_utf8(record.id.text)) : std::nullopt,
        detector_.check(record.text, {sensitivity_, record.prompt}, record.ending));
  }

 private:
  Detector detector_;
  Sensitivity sensitivity_;
  records::RecordParser parser_;
};

std::string path_of(const nb::bytes& file) { return {file.c_str(), file.size()}; }

}  // namespace

void define_checking(nb::module_& module) {
  nb::class_<Detector>(module, "Detector")
      .def_static("builtin", &Detector::builtin, "name"_a)
      .def_static(
          "load", [](const nb::bytes& file) { return Detector::load(path_of(file)); }, "file"_a)
      .def("save",
           [](const Detector& detector, const nb::bytes& file) {
             write_file(path_of(file), detail::serialize_detector(detector.model()));
           })
      .def_static("from_bytes",
                  [](const nb::bytes& bytes) {
                    return Detector(std::make_shared<detail::DetectorModel>(detail::parse_detector(
                        {bytes.c_str(), bytes.size()}, "the pickled detector")));
                  })
      .def("to_bytes",
           [](const Detector& detector) {
             const std::string bytes = detail::serialize_detector(detector.model());
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("finest_budget", [](const Detector& detector) { return detector.finest_budget().share; })
      .def(
          "threshold",
          [](const Detector& detector, const GivenBudget& budget, GivenThreshold threshold) {
            return detector.threshold(sensitivity_of(budget, threshold));
          },
          "budget"_a.none(), "threshold"_a.none())
      .def("check", check, "text"_a.none(), "prompt"_a.none(), "budget"_a.none(),
           "threshold"_a.none(), "tokens"_a.none(), "finish_reason"_a.none())
      .def("check_many", check_many, "texts"_a, "prompts"_a, "budget"_a.none(),
           "threshold"_a.none(), "threads"_a);

  nb::class_<IndexedStream>(module, "Stream")
      .def(nb::init<const Detector&, nb::handle, const GivenBudget&, GivenThreshold>(),
           "detector"_a, "prompt"_a.none(), "budget"_a.none(), "threshold"_a.none())
      .def("feed", &IndexedStream::feed, "chunk"_a.none())
      .def("finish", &IndexedStream::finish, "tokens"_a.none(), "finish_reason"_a.none());

  nb::class_<RecordChecker>(module, "RecordChecker")
      .def(nb::init<Detector, const GivenBudget&, const std::string&, const std::string&,
                    const std::string&>(),
           "detector"_a, "budget"_a.none(), "text_field"_a, "prompt_field"_a, "id_field"_a)
      .def("check", &RecordChecker::check);
  module.attr("MAX_LINE_BYTES") = records::kMaxLineBytes;

  module.def("feature_names", feature_names);
  module.def("fill_features", fill_features, "table"_a.noconvert(), "texts"_a, "prompts"_a,
             "paper"_a, "threads"_a);
}

}  // namespace cled::python
