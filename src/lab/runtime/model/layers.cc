#include "lab/runtime/model/layers.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "lab/runtime/kernels/product.h"

namespace cled::lab {
namespace {

constexpr std::size_t kMaxDepth = 1024;  // This much of a panel stays in the second-level cache.

struct Range {
  std::size_t first;
  std::size_t end;
};

// One panel of output columns, for rows that all read the same block of weights.
void multiply_rows(const Matrix& input, Range range, const float* block, bool more_follow,
                   float* out, std::size_t out_stride) {
  const std::size_t depth = input.columns();
  const std::size_t step = depth / ((depth + kMaxDepth - 1) / kMaxDepth) + 1;
  for (std::size_t k = 0; k < depth; k += step) {
    const std::size_t part = std::min(step, depth - k);
    const float* panel = block + k * kPanel;
    multiply({input.row(range.first) + k, input.stride(), panel, out + range.first * out_stride,
              out_stride, range.end - range.first, part, k > 0,
              more_follow ? panel + part * kPanel : nullptr});
  }
}

void compute_panel(const Linear& linear, const Matrix& input, Rows rows, Range range,
                   std::size_t block, Matrix& out) {
  const Tensor& weight = *linear.weight;
  const auto block_for = [&](std::size_t row) { return block_of(weight, block, rows[row].patch); };
  for (std::size_t first = range.first, end = first; first < range.end; first = end) {
    while (end < range.end && block_for(end) == block_for(first)) ++end;
    const bool more_follow = block_for(first) == weight.block(block) && block + 1 < weight.blocks();
    multiply_rows(input, {first, end}, block_for(first), more_follow, out.row(0) + block * kPanel,
                  out.stride());
  }
  if (linear.bias == nullptr) return;
  for (std::size_t row = range.first; row < range.end; ++row) {
    add_to(out.row(row) + block * kPanel,
           block_of(*linear.bias, 0, rows[row].patch) + block * kPanel, kPanel);
  }
}

std::size_t flipped_position(const FlippedOutput& fault, const Sequence& sequence) {
  if (sequence.patch->onset > 0) return sequence.first_patched_position();
  if (fault.span == FlippedOutput::Span::kLast) return sequence.prompt_size - 1;
  return fault.position %
         (fault.span == FlippedOutput::Span::kInput ? sequence.input_size : sequence.prompt_size);
}

void flip_outputs(const Linear& linear, Rows rows, Matrix& out) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto* fault = change_in<FlippedOutput>(rows[row].patch);
    if (fault != nullptr && fault->weight == linear.weight &&
        (fault->flip.bad.stuck_at ||
         rows[row].position == flipped_position(*fault, *rows[row].sequence)))
      fault->flip.apply({out.row(row), out.columns()});
  }
}

// Into how many parts the rows of a product are split: enough that a part stays in the second-level
// cache while all the panels pass, and that few panels still keep the threads busy.
std::size_t parts_for(std::size_t rows, std::size_t depth, std::size_t blocks) {
  constexpr std::size_t kCachedFloats = std::size_t{1} << 17;
  constexpr std::size_t kFewestRows = 48;  // With fewer, fetching the weights takes the time.
  const auto tasks_wanted = 4 * static_cast<std::size_t>(tbb::this_task_arena::max_concurrency());
  const std::size_t wanted = std::max(tasks_wanted / blocks, rows * depth / kCachedFloats) + 1;
  return std::min(wanted, std::max<std::size_t>(1, rows / kFewestRows));
}

}  // namespace

void for_each_row(std::size_t count, const std::function<void(std::size_t)>& work) {
  constexpr std::size_t kRowsPerTask = 16;
  tbb::parallel_for(tbb::blocked_range<std::size_t>(0, count, kRowsPerTask),
                    [&](const auto& range) {
                      for (std::size_t row = range.begin(); row < range.end(); ++row) work(row);
                    });
}

void embed(const Stack& stack, Rows rows, Matrix& out) {
  for_each_row(rows.size(), [&](std::size_t index) {
    const Row& row = rows[index];
    const Token token = row.sequence->tokens[row.position];
    const auto* changed = change_in<ChangedWeights>(row.patch);
    const Patch* patch = changed != nullptr && changed->output_only ? nullptr : row.patch;
    float* values = out.row(index);
    for (std::size_t i = 0; i < stack.width; ++i) {
      values[i] = value_of(*stack.embedding, token, i, patch) * stack.embedding_scale;
      if (stack.positions != nullptr)
        values[i] += value_of(*stack.positions, stack.first_position_row + row.position, i, patch);
    }
  });
  if (stack.embedding_norm.weight != nullptr)
    apply(stack.embedding_norm, stack.epsilon, out, rows, out);
}

Matrix apply(const Linear& linear, const Matrix& input, Rows rows) {
  Matrix out(rows.size(), linear.weight->rows());
  const std::size_t blocks = linear.weight->blocks();
  const std::size_t parts = parts_for(rows.size(), input.columns(), blocks);
  const auto first_row = [&](std::size_t part) {
    return part == parts ? rows.size() : part * rows.size() / parts / kTileRows * kTileRows;
  };
  tbb::parallel_for(std::size_t{0}, parts * blocks, [&](std::size_t task) {
    const std::size_t part = task / blocks;
    compute_panel(linear, input, rows, {first_row(part), first_row(part + 1)}, task % blocks, out);
  });
  flip_outputs(linear, rows, out);
  return out;
}

void apply(const Norm& norm, float epsilon, const Matrix& input, Rows rows, Matrix& out) {
  for_each_row(rows.size(), [&](std::size_t row) {
    const float* weight = block_of(*norm.weight, 0, rows[row].patch);
    if (norm.bias == nullptr)
      return rms_norm(input.row(row), weight, input.columns(), epsilon, out.row(row));
    layer_norm(input.row(row), weight, input.columns(), epsilon, out.row(row));
    add_to(out.row(row), block_of(*norm.bias, 0, rows[row].patch), input.columns());
  });
}

Matrix feed_forward(const Stack& stack, const Sublayer& sublayer, const Matrix& input, Rows rows) {
  const bool has_gate = sublayer.gated.weight != nullptr;
  Matrix hidden = apply(sublayer.activated, input, rows);
  const Matrix gated = has_gate ? apply(sublayer.gated, input, rows) : Matrix();
  for_each_row(rows.size(), [&](std::size_t row) {
    activate(hidden.row(row), hidden.columns(), stack.activation);
    if (has_gate) multiply_by(hidden.row(row), gated.row(row), hidden.columns());
  });
  return apply(sublayer.output, hidden, rows);
}

}  // namespace cled::lab
