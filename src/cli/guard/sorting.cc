#include "cli/guard/sorting.h"

#include <fmt/core.h>

#include <filesystem>

#include "cli/common/console.h"
#include "report/words.h"

namespace cled::cli {

void SortedRows::add(const logs::Row& row, bool corrupted) {
  if (!shape) shape = row.shape;
  (corrupted || row.failed ? dropped : kept).emplace_back(row.source);
}

Sorting::Sorting(const std::string& keep, const std::string& drop, const logs::Source& source) {
  const auto resolved = [](const std::string& file) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(file));
  };
  if (!keep.empty() && !drop.empty() && resolved(keep) == resolved(drop))
    throw Error(fmt::format("{}: --keep and --drop both name it; give each its own file", keep));
  if (!keep.empty()) keep_.emplace(keep, source);
  if (!drop.empty()) drop_.emplace(drop, source);
}

void Sorting::add(const SortedRows& rows) {
  for (const auto& [writer, some] :
       {std::pair(&keep_, &rows.kept), std::pair(&drop_, &rows.dropped)}) {
    if (!writer->has_value() || !rows.shape) continue;
    (*writer)->expect(rows.shape);
    for (const std::string& row : *some) (*writer)->write(row);
  }
}

void Sorting::finish(const logs::Totals& totals) {
  for (std::optional<logs::RowWriter>* writer : {&keep_, &drop_}) {
    if (!writer->has_value()) continue;
    logs::RowWriter& file = **writer;
    if (!totals.is_whole) {
      print_error(
          fmt::format("{}: not written, since the input was not read as a whole", file.file()));
      continue;
    }
    if (totals.rows == 0 && !totals.files.empty()) file.expect(totals.files.front());
    file.commit();
    print_note(fmt::format("{} {} in {}", writer == &keep_ ? "Kept" : "Dropped",
                           report::counted(file.rows(), "row"), file.file()));
  }
}

}  // namespace cled::cli
