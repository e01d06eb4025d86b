#include "lab/campaign/paper_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "cled/error.h"
#include "lab/campaign/folder.h"
#include "lab/campaign/inputs.h"
#include "records/writer.h"

namespace cled::lab {
namespace {

std::string on_one_line(std::string text) {
  std::ranges::replace_if(
      text, [](char byte) { return byte == '\n' || byte == '\r'; }, ' ');
  return text;
}

}  // namespace

void write_paper_layout(const Results& results, const std::filesystem::path& stem) {
  const Schedule& schedule = results.schedule();
  if (schedule.input_count(1) < schedule.inputs) {
    throw Error(
        fmt::format("{}: the layout has every input under each fault; run a campaign without "
                    "--inputs-per-fault",
                    results.folder().string()));
  }
  if (stem.has_parent_path()) make_folder(stem.parent_path());
  const auto file = [&](const char* name) { return fmt::format("{}_{}.txt", stem.string(), name); };
  records::LineWriter inputs(file("input_text"));
  records::LineWriter references(file("output_reference"));
  records::LineWriter healthy(file("output_predict_fault_free"));
  records::LineWriter faulty(file("output_predict_single_fi_bit_100times"));
  for_each_input({{results.folder() / kInputsFile}}, [&](const Input& input) {
    inputs.write(on_one_line(input.text));
    references.write(on_one_line(input.reference.value_or("")));
  });

  std::vector<std::string> healthy_texts;
  std::vector<std::string> texts;  // Empty until the fault changes one.
  results.for_each_entry([&](const Entry& entry) {
    for (const Output& output : entry.outputs) {
      if (entry.flip) {
        if (texts.empty()) texts = healthy_texts;
        texts[output.input] = on_one_line(output.text);
      } else {
        healthy.write(healthy_texts.emplace_back(on_one_line(output.text)));
      }
    }
    if (entry.through < schedule.inputs) return;
    for (const std::string& text : texts) faulty.write(text);
    texts.clear();
  });
  for (records::LineWriter* one : {&inputs, &references, &healthy, &faulty}) one->commit();
}

}  // namespace cled::lab
