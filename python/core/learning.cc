#include "module.h"
#include "training/calibration.h"
#include "training/train.h"
#include "training/warnings.h"

namespace cled::python {
namespace {

nb::dict train(const logs::Source& source, bool paper, std::uint64_t seed, bool tune,
               const nb::callable& show) {
  const training::Trained trained = [&] {
    const nb::gil_scoped_release released;
    const Progress progress = progress_to(show);
    return training::train(training::read_dataset(source, feature_set(paper), progress),
                           {seed, tune}, progress);
  }();
  nb::dict result;
  result["detector"] = Detector(trained.model);
  result["warnings"] = training::warnings_of_budgets(Detector(trained.model));
  result["trained_on"] = trained.trained_on;
  result["dropped"] = trained.dropped;
  result["accuracy"] = trained.held_out.accuracy;
  result["recall"] = trained.held_out.recall;
  result["false_positive_rate"] = trained.held_out.false_positive_rate;
  result["auroc"] = trained.held_out.auroc;
  return result;
}

// With the number of texts that were left out, and the warnings.
std::tuple<Detector, std::size_t, std::vector<std::string>> calibrate(const Detector& detector,
                                                                      const logs::Source& source,
                                                                      const nb::callable& show) {
  const nb::gil_scoped_release released;
  const detail::DetectorModel& earlier = detector.model();
  const training::ChannelScores scores =
      training::read_scores(source, earlier.scorer, training::Unlabelled::kHealthy,
                            training::Contexts::kAlsoLess, progress_to(show));
  const auto [model, left_out] = training::calibrated(earlier.scorer, scores, &earlier);
  return {Detector(model), left_out,
          training::warnings_of_calibration(Detector(model), detector, scores, left_out)};
}

}  // namespace

void define_learning(nb::module_& module) {
  module.def("train", train);
  module.def("calibrate", calibrate);
}

}  // namespace cled::python
