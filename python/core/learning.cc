#include "module.h"
#include "training/calibration.h"
#include "training/train.h"

namespace cled::python {
namespace {

records::Source source_of(const nb::list& files) {
  records::Source source;
  for (const nb::handle file : files) source.files.emplace_back(view_of(nb::cast<nb::bytes>(file)));
  return source;
}

// Also lets Ctrl-C through.
Progress progress_to(const nb::callable& show) {
  return [&show](std::string_view stage, std::uint64_t done, std::uint64_t total) {
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    show(stage, done, total);
  };
}

nb::dict train(const nb::list& files, bool paper, std::uint64_t seed, bool tune,
               const nb::callable& show) {
  const records::Source source = source_of(files);
  const training::Trained trained = [&] {
    const nb::gil_scoped_release released;
    const Progress progress = progress_to(show);
    return training::train(training::read_dataset(source, feature_set(paper), progress),
                           {seed, tune}, progress);
  }();
  nb::dict result;
  result["detector"] = Detector(trained.model);
  result["trained_on"] = trained.trained_on;
  result["dropped"] = trained.dropped;
  result["accuracy"] = trained.held_out.accuracy;
  result["recall"] = trained.held_out.recall;
  result["false_positive_rate"] = trained.held_out.false_positive_rate;
  result["auroc"] = trained.held_out.auroc;
  return result;
}

// With the number of texts that were left out.
std::tuple<Detector, std::size_t> calibrate(const Detector& detector, const nb::list& files,
                                            const nb::callable& show) {
  const records::Source source = source_of(files);
  const nb::gil_scoped_release released;
  const detail::DetectorModel& earlier = detector.model();
  const auto [model, left_out] = training::calibrated(
      earlier.scorer,
      training::read_scores(source, earlier.scorer, training::Unlabelled::kHealthy,
                            training::Contexts::kAlsoLess, progress_to(show)),
      &earlier);
  return {Detector(model), left_out};
}

}  // namespace

void define_learning(nb::module_& module) {
  module.def("train", train);
  module.def("calibrate", calibrate);
}

}  // namespace cled::python
