#include "lab/runtime/model/attention.h"

#include <tbb/parallel_for.h>

#include <cmath>
#include <limits>

#include "lab/runtime/kernels/product.h"
#include "lab/runtime/model/layers.h"

namespace cled::lab {
namespace {

constexpr std::size_t kMaxQueries = 48;
// Of generated tokens. Each meets one more key than the last, and those it takes on its own.
constexpr std::size_t kMaxRaggedQueries = 12;

void norm_heads(const Stack& stack, const Norm& norm, Matrix& vectors, Rows rows) {
  if (norm.weight == nullptr) return;
  for_each_row(rows.size(), [&](std::size_t row) {
    Matrix normed(1, stack.head_width);  // The kernel writes past a head's end.
    for (std::size_t column = 0; column < vectors.columns(); column += stack.head_width) {
      float* head = vectors.row(row) + column;
      rms_norm(head, block_of(*norm.weight, 0, rows[row].patch), stack.head_width, stack.epsilon,
               normed.row(0));
      std::copy_n(normed.row(0), stack.head_width, head);
    }
  });
}

void rotate(const Stack& stack, Matrix& vectors, Rows rows) {
  const std::size_t half = stack.rotary_frequencies.size();
  if (half == 0) return;
  for_each_row(rows.size(), [&](std::size_t row) {
    const auto* wrong = change_in<WrongRotation>(rows[row].patch);
    const auto& frequencies = wrong != nullptr ? wrong->frequencies : stack.rotary_frequencies;
    for (std::size_t i = 0; i < half; ++i) {
      const float angle = static_cast<float>(rows[row].position) * frequencies[i];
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

struct KeyRange {
  std::size_t first;
  std::size_t end;
};

// Neighbouring rows that read one memory from the same key on. The last reads furthest.
struct Queries {
  std::size_t first_row;
  std::size_t count;
  KeyRange keys;  // Of the last.
};

class Attention {
 public:
  Attention(const Stack& stack, std::size_t sublayer, Rows rows)
      : stack_(stack),
        sublayer_(sublayer),
        rows_(rows),
        to_self_(stack.sublayers[sublayer].kind == Sublayer::Kind::kSelfAttention),
        window_(stack.sublayers[sublayer].window) {}

  [[nodiscard]] Matrix run(const Matrix& queries) const {
    const std::vector<Queries> groups = group_rows();
    Matrix out(rows_.size(), queries.columns());
    std::size_t most_keys = 0;
    for (const Queries& group : groups) most_keys = std::max(most_keys, group.keys.end);
    // Heads that share their keys run in turn, while those are in the cache.
    const std::size_t sharing = stack_.heads / stack_.key_heads;
    const tbb::blocked_range<std::size_t> all(0, stack_.key_heads * groups.size());
    tbb::parallel_for(all, [&](const auto& tasks) {
      Scratch scratch{{kMaxQueries, most_keys},
                      {kMaxQueries, kPanel},
                      Floats::zeros(most_keys + kMaxQueries + kPanel)};
      for (std::size_t task = tasks.begin(); task < tasks.end(); ++task) {
        const std::size_t first_head = task / groups.size() * sharing;
        for (std::size_t head = first_head; head < first_head + sharing; ++head)
          run_head(groups[task % groups.size()], head, queries, scratch, out);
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

  [[nodiscard]] KeyRange visible_to(std::size_t row) const {
    const std::size_t end = rows_[row].position + 1;
    return {window_ > 0 && end > window_ ? end - window_ : 0, end};
  }

  // A generated token meets only the keys that it may see, so a pass over many equals generating
  // one by one. A prompt's tokens meet all of the prompt, behind an additive mask, which lets a NaN
  // through as PyTorch's does.
  [[nodiscard]] KeyRange keys_for(std::size_t row) const {
    if (!to_self_) return {0, memory(row).size()};
    const std::size_t prompt_size = rows_[row].sequence->prompt_size;
    return rows_[row].position < prompt_size ? KeyRange{0, prompt_size} : visible_to(row);
  }

  [[nodiscard]] bool joins(const Queries& group, std::size_t row) const {
    const KeyRange keys = keys_for(row);
    return group.count < (keys.end == group.keys.end ? kMaxQueries : kMaxRaggedQueries) &&
           keys.first == group.keys.first &&
           (rows_[row].sequence == rows_[row - 1].sequence ||
            (!to_self_ && memory(row).shares_all_with(memory(row - 1))));
  }

  [[nodiscard]] std::vector<Queries> group_rows() const {
    std::vector<Queries> groups;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      if (row == 0 || !joins(groups.back(), row)) groups.push_back({row, 0, {}});
      ++groups.back().count;
      groups.back().keys = keys_for(row);
    }
    return groups;
  }

  // The bias depends on the distance alone, so the rows of a group read one line at a shift.
  void add_relative_bias(const Queries& group, std::size_t head, Scratch& scratch) const {
    const Row& last = rows_[group.first_row + group.count - 1];
    const std::size_t middle = stack_.buckets.size() / 2;
    for (std::size_t i = 0; i < group.keys.end + group.count - 1; ++i) {
      const std::size_t distance =
          std::clamp(middle + i, last.position, last.position + 2 * middle) - last.position;
      scratch.bias.data()[i] =
          value_of(*stack_.relative_bias, stack_.buckets[distance], head, last.patch);
    }
    for (std::size_t i = 0; i < group.count; ++i) {
      add_to(scratch.scores.row(i), scratch.bias.data() + (group.count - 1 - i), group.keys.end);
    }
  }

  void weigh(const Queries& group, std::size_t head, Scratch& scratch) const {
    const std::size_t first = group.keys.first;
    if (stack_.attention_scale != 1) {
      for (std::size_t i = 0; i < group.count; ++i)
        scale_by(scratch.scores.row(i) + first, stack_.attention_scale, group.keys.end - first);
    }
    if (to_self_ && stack_.relative_bias != nullptr) add_relative_bias(group, head, scratch);
    for (std::size_t i = 0; i < group.count; ++i) {
      float* scores = scratch.scores.row(i);
      const KeyRange met = keys_for(group.first_row + i);
      const KeyRange visible = to_self_ && stack_.causal ? visible_to(group.first_row + i) : met;
      for (const KeyRange hidden :
           {KeyRange{first, visible.first}, KeyRange{visible.end, met.end}}) {
        for (std::size_t key = hidden.first; key < hidden.end; ++key)
          scores[key] += std::numeric_limits<float>::lowest();
      }
      softmax(scores + first, met.end - first);
    }
  }

  // Adds the values of `keys`, from `column` on, to the mix of `count` of the group's rows.
  void mix(const Queries& group, std::size_t first, std::size_t count, KeyRange keys,
           std::size_t key_head, std::size_t column, Scratch& scratch) const {
    for (std::size_t key = keys.first; key < keys.end; key += kPanel - key % kPanel) {
      const float* values = memory(group.first_row).values(stack_, key_head, key / kPanel, column);
      multiply({scratch.scores.row(first) + key, scratch.scores.stride(),
                values + key % kPanel * kPanel, scratch.mixed.row(first), scratch.mixed.stride(),
                count, std::min(kPanel - key % kPanel, keys.end - key), key > group.keys.first});
    }
  }

  void run_head(const Queries& group, std::size_t head, const Matrix& queries, Scratch& scratch,
                Matrix& out) const {
    const KeyValues& source = memory(group.first_row);
    const std::size_t key_head = head / (stack_.heads / stack_.key_heads);
    const std::size_t first_column = head * stack_.head_width;
    Matrix& scores = scratch.scores;
    for (std::size_t page = group.keys.first / kPanel; page < panels_for(group.keys.end); ++page) {
      multiply({queries.row(group.first_row) + first_column, queries.stride(),
                source.keys(stack_, key_head, page), scores.row(0) + page * kPanel, scores.stride(),
                group.count, stack_.head_width, false, source.values(stack_, key_head, page, 0)});
    }
    weigh(group, head, scratch);
    const KeyRange common = keys_for(group.first_row);
    for (std::size_t column = 0; column < stack_.head_width; column += kPanel) {
      mix(group, 0, group.count, common, key_head, column, scratch);
      for (std::size_t i = 0; i < group.count; ++i) {
        mix(group, i, 1, {common.end, keys_for(group.first_row + i).end}, key_head, column,
            scratch);
        std::copy_n(scratch.mixed.row(i), std::min(kPanel, stack_.head_width - column),
                    out.row(group.first_row + i) + first_column + column);
      }
    }
  }

  const Stack& stack_;
  std::size_t sublayer_;
  Rows rows_;
  bool to_self_;
  std::size_t window_;
};

}  // namespace

void remember(const Stack& stack, std::size_t sublayer, const Matrix& input, Rows rows) {
  Matrix keys = apply(stack.sublayers[sublayer].key, input, rows);
  const Matrix values = apply(stack.sublayers[sublayer].value, input, rows);
  norm_heads(stack, stack.sublayers[sublayer].key_norm, keys, rows);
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
  norm_heads(stack, stack.sublayers[sublayer].query_norm, queries, rows);
  rotate(stack, queries, rows);
  return apply(stack.sublayers[sublayer].output, Attention(stack, sublayer, rows).run(queries),
               rows);
}

}  // namespace cled::lab
