#include "lab/report/report.h"

#include <nlohmann/json.hpp>

#include "lab/campaign/folder.h"
#include "lab/report/page.h"
#include "lab/study/findings.h"
#include "page/style.h"

namespace cled::lab::report {
namespace {

constexpr const char* kFiguresFolder = "figures";

}  // namespace

void prepare(const std::filesystem::path& folder) {
  if (exists(folder / study::kCampaignsFolder / kInputsFile)) return;
  require_free_names(folder,
                     std::array{kPageFile, kNumbersFile, kFiguresFolder, study::kDatasetFile,
                                study::kDetectorFile, study::kWindowDetectorFile});
}

void write(const study::Json& findings, const std::filesystem::path& folder) {
  write_file(folder / kNumbersFile,
             findings.dump(1, ' ', false, study::Json::error_handler_t::replace) + '\n');
  const Figures figures = draw_figures(findings);
  make_folder(folder / kFiguresFolder);
  for (const auto& [name, drawing] : figures)
    write_file(folder / kFiguresFolder / (name + ".svg"), page::svg_file(drawing));
  write_file(folder / kPageFile, render_page(findings, figures));
}

}  // namespace cled::lab::report
