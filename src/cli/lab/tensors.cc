#include <fmt/core.h>

#include "cli/common/console.h"
#include "cli/lab/commands.h"
#include "cli/lab/options.h"
#include "lab/faults/targets.h"
#include "lab/runtime/model/load.h"

namespace cled::cli {
namespace {

struct TensorsArguments {
  std::string model;
  lab::Site site = lab::Site::kWeights;
};

// A fault of deployment hits no tensor.
constexpr std::array kSitesWithTensors = {lab::kSiteNames[0], lab::kSiteNames[1],
                                          lab::kSiteNames[2]};

int run(const TensorsArguments& options) {
  const Progress progress = progress_display();
  const auto model =
      lab::load_model(lab::find_checkpoint(options.model, progress).folder, progress);
  std::string table = "tensor\trows\tcolumns\trole\tside\tlayer\n";
  for (const lab::Parameter& parameter : lab::targets_at(*model, options.site)) {
    const lab::Tensor& tensor = *parameter.tensor;
    // Activations and caches have a row for each position, so their number depends on the input.
    const std::string shape = options.site == lab::Site::kWeights
                                  ? fmt::format("{}\t{}", tensor.rows(), tensor.columns())
                                  : fmt::format("\t{}", tensor.rows());
    table += fmt::format("{}\t{}\t{}\t{}\t{}\n", parameter.name, shape,
                         name_in(lab::kRoleNames, parameter.role),
                         name_in(lab::kSideNames, parameter.side),
                         parameter.layer ? std::to_string(*parameter.layer) : "");
  }
  print(table);
  return 0;
}

}  // namespace

Action define_tensors(CLI::App& command) {
  command.description("List the tensors that a fault can hit, separated by tabs");
  auto options = std::make_shared<TensorsArguments>();
  add_model_option(command, options->model);
  add_choice(command, "--site", options->site, kSitesWithTensors,
             "Which to list (default: weights)");
  return [options] { return run(*options); };
}

}  // namespace cled::cli
