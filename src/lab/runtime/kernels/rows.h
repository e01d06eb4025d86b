#pragma once

#include <cstddef>

// Work on one row of `size` floats, padded as Matrix pads it. Infinity, NaN and overflow travel as
// in PyTorch's eager float32, and sums are taken in the same order at every vector width.
namespace cled::lab {

enum class Activation { kRelu, kGelu, kGeluTanh, kSilu };

void add_to(float* row, const float* other, std::size_t size);
void multiply_by(float* row, const float* other, std::size_t size);
void activate(float* row, std::size_t size, Activation activation);

// `out` may be `row`. A variance that overflows gives zeros.
void rms_norm(const float* row, const float* weight, std::size_t size, float epsilon, float* out);
void layer_norm(const float* row, const float* weight, std::size_t size, float epsilon, float* out);

void scale_by(float* row, float factor, std::size_t size);
void softmax(float* row, std::size_t size);
void log_softmax(float* row, std::size_t size);

// The first NaN if there is one, and otherwise the first of the largest.
std::size_t argmax(const float* row, std::size_t size);

}  // namespace cled::lab
