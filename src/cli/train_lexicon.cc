// Rebuilds models/lexicon.bin; see `make lexicon`.

#include <string>
#include <utility>
#include <vector>

#include "base/files.h"
#include "cli/common/console.h"
#include "lexicon_training/counter.h"
#include "logs/stream.h"

int main(int argc, char** argv) {
  using namespace cled;
  return cli::run_program("train-lexicon", [&] {
    if (argc != 3) throw Error("usage: train-lexicon OUT TEXTS.jsonl (whose group is a language)");
    using Texts = std::vector<std::pair<std::string, std::string>>;
    const Progress progress = cli::progress_display();
    lexicon_training::Counter counter;
    std::size_t done = 0;
    logs::stream<Texts>(
        {.files = {argv[2]}, .fields = {}},
        [](const records::Record& record, Texts& texts) {
          texts.emplace_back(record.text, record.row["group"].text());
        },
        [&](const Texts& texts) {
          for (const auto& [text, language] : texts) counter.add(text, language);
          progress("counting texts", done += texts.size(), 0);
        },
        [](const std::string& message) { throw Error(message); });
    write_file(argv[1], counter.tables());
    return 0;
  });
}
