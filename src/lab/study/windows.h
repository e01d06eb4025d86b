#pragma once

#include <filesystem>

#include "lab/study/corpus.h"

// The method of the `default` detector, on the data and the splits of the paper's forest.
namespace cled::lab::study {

// The corpus as stored in `file`, each text with its prompt and the place where it leaves the
// healthy one. Throws Error.
training::Dataset with_contexts(const Corpus& corpus, const std::filesystem::path& file,
                                const Outputs& outputs, const InputSource& inputs,
                                const std::string& prefix, const Progress& progress);

// `examples` come from with_contexts(). The corpus is large enough.
Json window_detection(const Corpus& corpus, const training::Dataset& examples, std::uint64_t seed,
                      const Progress& progress);

}  // namespace cled::lab::study
