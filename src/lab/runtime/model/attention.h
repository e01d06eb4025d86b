#pragma once

#include <cstddef>

#include "lab/runtime/model/sequence.h"

namespace cled::lab {

// Stores the keys and values of `input` in the memory of each row's sequence, at the row's
// position.
void remember(const Stack& stack, std::size_t sublayer, const Matrix& input, Rows rows);

// Attends to that memory, and applies the output projection.
Matrix attend(const Stack& stack, std::size_t sublayer, const Matrix& input, Rows rows);

}  // namespace cled::lab
