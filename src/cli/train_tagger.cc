// Rebuilds models/tagger.bin; see `make tagger`.

#include <fmt/core.h>

#include <string>
#include <vector>

#include "base/files.h"
#include "cli/common/console.h"
#include "tagger_training/perceptron.h"

int main(int argc, char** argv) {
  using namespace cled;
  return cli::run_program("train-tagger", [&] {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments.size() < 2) throw Error("usage: train-tagger OUT TRAIN.conllu [TEST.conllu...]");
    const std::string weights = tagger_training::train_tagger(
        tagger_training::read_treebank(arguments[1]), cli::progress_display());
    write_file(arguments[0], weights);
    for (std::size_t i = 2; i < arguments.size(); ++i) {
      const double right = tagger_training::accuracy(text::Tagger(weights),
                                                     tagger_training::read_treebank(arguments[i]));
      fmt::print("{}: {:.2f}% of words delimited and tagged correctly\n", arguments[i],
                 right * 100);
    }
    return 0;
  });
}
