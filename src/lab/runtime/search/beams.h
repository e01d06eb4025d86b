#pragma once

#include <vector>

#include "lab/runtime/search/search.h"

namespace cled::lab {

std::vector<Answer> beam_search(const Model& model, const Search& search,
                                std::vector<Sequence> prompts);

}  // namespace cled::lab
