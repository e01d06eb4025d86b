#include "lab/study/classifiers.h"

#include <linear.h>

#include <array>
#include <cmath>
#include <memory>

namespace cled::lab::study {
namespace {

// Turns features into LIBLINEAR's rows: numbered from 1, then a constant, then an end mark.
class Standardiser {
 public:
  Standardiser(const forest::Samples& samples, std::span<const std::size_t> rows) {
    for (std::size_t feature = 0; feature < samples.feature_count; ++feature) {
      const auto mean_of = [&](auto term) {
        double sum = 0;
        for (const std::size_t row : rows) sum += term(samples.row(row)[feature]);
        return sum / static_cast<double>(rows.size());
      };
      const double mean = means_.emplace_back(mean_of([](double value) { return value; }));
      const double variance =
          mean_of([mean](double value) { return (value - mean) * (value - mean); });
      deviations_.push_back(variance > 0 ? std::sqrt(variance) : 1);
    }
  }

  std::vector<feature_node> operator()(std::span<const float> features) const {
    std::vector<feature_node> nodes(features.size() + 2, {-1, 0});
    for (std::size_t i = 0; i <= features.size(); ++i) {
      nodes[i] = {static_cast<int>(i + 1),
                  i < features.size() ? (features[i] - means_[i]) / deviations_[i] : 1};
    }
    return nodes;
  }

 private:
  std::vector<double> means_;
  std::vector<double> deviations_;
};

Classifier fit_linear(const forest::Samples& samples, std::span<const std::size_t> rows) {
  const Standardiser standardise(samples, rows);
  std::vector<std::vector<feature_node>> nodes;
  std::vector<feature_node*> starts;
  std::vector<double> labels;
  for (const std::size_t row : rows) {
    starts.push_back(nodes.emplace_back(standardise(samples.row(row))).data());
    labels.push_back(samples.corrupted[row] != 0 ? 1 : -1);  // LIBLINEAR puts 1 before -1.
  }
  const problem data{.l = static_cast<int>(rows.size()),
                     .n = static_cast<int>(samples.feature_count + 1),
                     .y = labels.data(),
                     .x = starts.data(),
                     .bias = 1};
  parameter settings{};
  settings.solver_type = L2R_LR;
  settings.eps = 1e-4;
  settings.C = 1;
  set_print_string_function([](const char* /*message*/) {});
  const std::shared_ptr<model> fitted(train(&data, &settings),
                                      [](model* done) { free_and_destroy_model(&done); });
  return [fitted, standardise](std::span<const float> features) {
    std::array<double, 2> chances{};
    predict_probability(fitted.get(), standardise(features).data(), chances.data());
    return static_cast<float>(chances[0]);
  };
}

}  // namespace

Learner forest_learner(const forest::Settings& settings, std::uint64_t seed) {
  return [settings, seed](const forest::Samples& samples, std::span<const std::size_t> rows) {
    return [grown = forest::grow(samples, rows, settings, seed)](std::span<const float> features) {
      return grown.predict(features);
    };
  };
}

Learner tree_learner(std::uint64_t seed) {
  return [seed](const forest::Samples& samples, std::span<const std::size_t> rows) {
    return forest_learner(
        {.trees = 1, .features_per_split = samples.feature_count, .bootstrap = false}, seed)(
        samples, rows);
  };
}

Learner linear_learner() { return fit_linear; }

}  // namespace cled::lab::study
