#pragma once

#include <cstddef>
#include <functional>

#include "lab/runtime/model/sequence.h"

// The pieces of a pass. Each works on the first rows.size() rows of its matrices, on all threads,
// with each row's own patch.
namespace cled::lab {

void for_each_row(std::size_t count, const std::function<void(std::size_t)>& work);

void embed(const Stack& stack, Rows rows, Matrix& out);
Matrix apply(const Linear& linear, const Matrix& input, Rows rows);
void apply(const Norm& norm, float epsilon, const Matrix& input, Rows rows, Matrix& out);
Matrix feed_forward(const Stack& stack, const Sublayer& sublayer, const Matrix& input, Rows rows);

}  // namespace cled::lab
