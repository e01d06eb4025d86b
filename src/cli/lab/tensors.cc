#include <fmt/core.h>

#include "cli/common/console.h"
#include "cli/lab/commands.h"
#include "cli/lab/options.h"
#include "lab/runtime/model/load.h"

namespace cled::cli {
namespace {

int run(const std::string& name) {
  const Progress progress = progress_display();
  const auto model = lab::load_model(lab::find_checkpoint(name, progress).folder, progress);
  std::string table = "tensor\trows\tcolumns\trole\tside\tlayer\n";
  for (const lab::Parameter& parameter : model->parameters) {
    table += fmt::format("{}\t{}\t{}\t{}\t{}\t{}\n", parameter.name, parameter.tensor->rows(),
                         parameter.tensor->columns(), name_in(lab::kRoleNames, parameter.role),
                         name_in(lab::kSideNames, parameter.side),
                         parameter.layer ? std::to_string(*parameter.layer) : "");
  }
  print(table);
  return 0;
}

}  // namespace

Action define_tensors(CLI::App& command) {
  command.description("List the tensors that a fault can hit, separated by tabs");
  auto model = std::make_shared<std::string>();
  add_model_option(command, *model);
  return [model] { return run(*model); };
}

}  // namespace cled::cli
