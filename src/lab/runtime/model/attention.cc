#include "lab/runtime/model/attention.h"

#include <tbb/parallel_for.h>

#include <cmath>
#include <limits>

#include "lab/runtime/kernels/product.h"
#include "lab/runtime/model/layers.h"

namespace cled::lab {
namespace {

constexpr std::size_t kMaxQueries = 48;

void rotate(const Stack& stack, Matrix& vectors, Rows rows) {
  const std::size_t half = stack.rotary_frequencies.size();
  if (half == 0) return;
  for_each_row(rows.size(), [&](std::size_t row) {
    for (std::size_t i = 0; i < half; ++i) {
      const float angle = static_cast<float>(rows[row].position) * stack.rotary_frequencies[i];
      const float cosine = std::cos(angle);
      const float sine = std::sin(angle);
      for (std::size_t column = i; column < vectors.columns(); column += stack.head_width) {
        float* pair = vectors.row(row) + column;
        const float first = pair[0];
        pair[0] = first * cosine - pair[half] * sine;
        pair[half] = pair[half] * cosine + first * sine;
      }
    }
  });
}

// Neighbouring rows that read the same keys.
struct Queries {
  std::size_t first_row;
  std::size_t count;
  std::size_t keys;
};

class Attention {
 public:
  Attention(const Stack& stack, std::size_t sublayer, Rows rows)
      : stack_(stack),
        sublayer_(sublayer),
        rows_(rows),
        to_self_(stack.sublayers[sublayer].kind == Sublayer::Kind::kSelfAttention) {}

  [[nodiscard]] Matrix run(const Matrix& queries) const {
    const std::vector<Queries> groups = group_rows();
    Matrix out(rows_.size(), queries.columns());
    const std::size_t most_keys = std::ranges::max(groups, {}, &Queries::keys).keys;
    tbb::parallel_for(
        tbb::blocked_range<std::size_t>(0, stack_.heads * groups.size()), [&](const auto& tasks) {
          Scratch scratch{{kMaxQueries, most_keys},
                          {kMaxQueries, kPanel},
                          Floats::zeros(most_keys + kMaxQueries + kPanel)};
          for (std::size_t task = tasks.begin(); task < tasks.end(); ++task) {
            run_head(groups[task % groups.size()], task / groups.size(), queries, scratch, out);
          }
        });
    return out;
  }

 private:
  struct Scratch {
    Matrix scores;
    Matrix mixed;
    Floats bias;
  };

  [[nodiscard]] const KeyValues& memory(std::size_t row) const {
    return rows_[row].sequence->memory[sublayer_];
  }

  // A generated token never meets later ones, so a pass over many equals generating one by one.
  // A prompt's tokens do, behind an additive mask, which lets a NaN through as PyTorch's does.
  [[nodiscard]] std::size_t keys_for(std::size_t row) const {
    return to_self_ ? std::max(rows_[row].position + 1, rows_[row].sequence->prompt_size)
                    : memory(row).size();
  }

  [[nodiscard]] std::vector<Queries> group_rows() const {
    std::vector<Queries> groups;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const bool joins = row > 0 && groups.back().count < kMaxQueries &&
                         groups.back().keys == keys_for(row) &&
                         (rows_[row].sequence == rows_[row - 1].sequence ||
                          (!to_self_ && memory(row).shares_all_with(memory(row - 1))));
      if (!joins) groups.push_back({row, 0, keys_for(row)});
      ++groups.back().count;
    }
    return groups;
  }

  // The bias depends on the distance alone, so the rows of a group read one line at a shift.
  void add_relative_bias(const Queries& group, std::size_t head, Scratch& scratch) const {
    const Row& last = rows_[group.first_row + group.count - 1];
    const std::size_t middle = stack_.buckets.size() / 2;
    for (std::size_t i = 0; i < group.keys + group.count - 1; ++i) {
      const std::size_t distance =
          std::clamp(middle + i, last.position, last.position + 2 * middle) - last.position;
      scratch.bias.data()[i] =
          value_of(*stack_.relative_bias, stack_.buckets[distance], head, last.patch);
    }
    for (std::size_t i = 0; i < group.count; ++i) {
      add_to(scratch.scores.row(i), scratch.bias.data() + (group.count - 1 - i), group.keys);
    }
  }

  void weigh(const Queries& group, std::size_t head, Scratch& scratch) const {
    if (stack_.attention_scale != 1) {
      for (std::size_t i = 0; i < group.count; ++i)
        scale_by(scratch.scores.row(i), stack_.attention_scale, group.keys);
    }
    if (to_self_ && stack_.relative_bias != nullptr) add_relative_bias(group, head, scratch);
    for (std::size_t i = 0; i < group.count; ++i) {
      float* scores = scratch.scores.row(i);
      const std::size_t visible =
          to_self_ && stack_.causal ? rows_[group.first_row + i].position + 1 : group.keys;
      for (std::size_t key = visible; key < group.keys; ++key)
        scores[key] += std::numeric_limits<float>::lowest();
      softmax(scores, group.keys);
    }
  }

  void run_head(const Queries& group, std::size_t head, const Matrix& queries, Scratch& scratch,
                Matrix& out) const {
    const KeyValues& source = memory(group.first_row);
    const std::size_t key_head = head / (stack_.heads / stack_.key_heads);
    const std::size_t pages = panels_for(group.keys);
    const std::size_t first_column = head * stack_.head_width;
    Matrix& scores = scratch.scores;
    for (std::size_t page = 0; page < pages; ++page) {
      multiply({queries.row(group.first_row) + first_column, queries.stride(),
                source.keys(stack_, key_head, page), scores.row(0) + page * kPanel, scores.stride(),
                group.count, stack_.head_width, false, source.values(stack_, key_head, page, 0)});
    }
    weigh(group, head, scratch);
    for (std::size_t column = 0; column < stack_.head_width; column += kPanel) {
      for (std::size_t page = 0; page < pages; ++page) {
        multiply({scores.row(0) + page * kPanel, scores.stride(),
                  source.values(stack_, key_head, page, column), scratch.mixed.row(0),
                  scratch.mixed.stride(), group.count, std::min(kPanel, group.keys - page * kPanel),
                  page > 0});
      }
      for (std::size_t i = 0; i < group.count; ++i) {
        std::copy_n(scratch.mixed.row(i), std::min(kPanel, stack_.head_width - column),
                    out.row(group.first_row + i) + first_column + column);
      }
    }
  }

  const Stack& stack_;
  std::size_t sublayer_;
  Rows rows_;
  bool to_self_;
};

}  // namespace

void remember(const Stack& stack, std::size_t sublayer, const Matrix& input, Rows rows) {
  Matrix keys = apply(stack.sublayers[sublayer].key, input, rows);
  const Matrix values = apply(stack.sublayers[sublayer].value, input, rows);
  rotate(stack, keys, rows);
  for (std::size_t first = 0, end = 0; first < rows.size(); first = end) {
    while (end < rows.size() && rows[end].sequence == rows[first].sequence) ++end;
    rows[first].sequence->memory[sublayer].open(stack, rows[first].position,
                                                rows[end - 1].position + 1);
  }
  tbb::parallel_for(std::size_t{0}, stack.key_heads, [&](std::size_t head) {
    const std::size_t column = head * stack.head_width;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      rows[row].sequence->memory[sublayer].write(stack, head, rows[row].position,
                                                 keys.row(row) + column, values.row(row) + column);
    }
  });
}

Matrix attend(const Stack& stack, std::size_t sublayer, const Matrix& input, Rows rows) {
  Matrix queries = apply(stack.sublayers[sublayer].query, input, rows);
  rotate(stack, queries, rows);
  return apply(stack.sublayers[sublayer].output, Attention(stack, sublayer, rows).run(queries),
               rows);
}

}  // namespace cled::lab
