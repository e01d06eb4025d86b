#include <nanobind/ndarray.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "arguments.h"
#include "text.h"

namespace cled::python {
namespace {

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

// There is one channel for all texts, or one for each.
std::vector<Report> check_many(const Detector& detector, const nb::list& texts,
                               const nb::list& prompts, const GivenBudget& budget,
                               GivenThreshold threshold,
                               const std::vector<std::string>& channel_names, int threads) {
  const Sensitivity sensitivity = sensitivity_of(budget, threshold);
  const TextBatch batch(texts, prompts);
  std::vector<Channel> channels(channel_names.size());
  std::ranges::transform(channel_names, channels.begin(), channel_of);
  std::vector<Report> reports(batch.size());
  batch.for_each(threads, [&](std::size_t i, const Text& text, std::string_view prompt) {
    reports[i] = with_indices(
        detector.check(text.bytes(), {sensitivity, prompt, channels[i % channels.size()]}), text);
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

}  // namespace

void define_batches(nb::module_& module) {
  module.def("check_many", check_many, "detector"_a, "texts"_a, "prompts"_a, "budget"_a.none(),
             "threshold"_a.none(), "channels"_a, "threads"_a);
  module.def("feature_names", feature_names);
  module.def("fill_features", fill_features, "table"_a.noconvert(), "texts"_a, "prompts"_a,
             "paper"_a, "threads"_a);
}

}  // namespace cled::python
