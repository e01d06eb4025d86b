#include "lab/runtime/model/forward.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <numeric>

#include "lab/runtime/model/attention.h"
#include "lab/runtime/model/cache_damage.h"
#include "lab/runtime/model/layers.h"

namespace cled::lab {
namespace {

using Kind = Sublayer::Kind;

// More rows gain nothing and leave the cache.
constexpr std::size_t kBatchRows = 512;
constexpr std::size_t kLogitRows = 128;

// Passes that share their matrices. They are ordered by first stage, so the rows that a stage works
// on always come first.
struct Batch {
  struct Member {
    std::size_t index;  // Among the caller's passes.
    const Pass* pass;
    std::size_t first_row;
    std::size_t rows;
  };

  std::vector<Member> members;
  std::vector<Row> rows;
  Matrix state;

  void add(std::size_t index, const Pass& pass) {
    Sequence& sequence = *pass.sequence;
    members.push_back({index, &pass, rows.size(), sequence.tokens.size() - sequence.computed});
    for (std::size_t position = sequence.computed; position < sequence.tokens.size(); ++position) {
      rows.push_back({&sequence, position,
                      position >= sequence.first_patched_position() ? sequence.patch : nullptr});
    }
  }
};

void run_sublayer(const Stack& stack, std::size_t index, Rows rows, Matrix& state) {
  const Sublayer& sublayer = stack.sublayers[index];
  Matrix normed(stack.norm_first ? rows.size() : 0, stack.width);
  if (stack.norm_first) apply(sublayer.norm, stack.epsilon, state, rows, normed);
  const Matrix& input = stack.norm_first ? normed : state;

  if (stack.causal && sublayer.kind != Kind::kFeedForward) damage_caches(stack, index, rows);
  if (sublayer.kind == Kind::kSelfAttention) remember(stack, index, input, rows);
  const Matrix change = sublayer.kind == Kind::kFeedForward
                            ? feed_forward(stack, sublayer, input, rows)
                            : attend(stack, index, input, rows);
  if (!stack.causal) {
    for (const Row& row : rows) row.sequence->memory[index] = {};  // An encoder never comes back.
  }
  for_each_row(rows.size(),
               [&](std::size_t row) { add_to(state.row(row), change.row(row), stack.width); });
  if (!stack.norm_first) apply(sublayer.norm, stack.epsilon, state, rows, state);
}

void run_stage(const Stack& stack, std::size_t stage, Rows rows, Matrix& state) {
  if (stage == 0) {
    embed(stack, rows, state);
  } else if (stage <= stack.sublayers.size()) {
    run_sublayer(stack, stage - 1, rows, state);
  } else if (stack.final_norm.weight != nullptr) {
    apply(stack.final_norm, stack.epsilon, state, rows, state);
  }
}

void run_batch(const Stack& stack, Batch& batch) {
  batch.state = Matrix(batch.rows.size(), stack.width);
  for (const Batch::Member& member : batch.members) {
    const Pass& pass = *member.pass;
    if (pass.record != nullptr) pass.record->resize(stack.stages() + 1);
    if (pass.first_stage == 0) continue;
    std::copy_n((*pass.healthy)[pass.first_stage].row(pass.sequence->computed),
                member.rows * batch.state.stride(), batch.state.row(member.first_row));
  }
  for (std::size_t stage = batch.members.front().pass->first_stage; stage < stack.stages();
       ++stage) {
    std::size_t active = 0;
    for (const Batch::Member& member : batch.members)
      active += member.pass->first_stage <= stage ? member.rows : 0;
    run_stage(stack, stage, Rows(batch.rows).first(active), batch.state);
    for (const Batch::Member& member : batch.members) {
      if (member.pass->record != nullptr)
        (*member.pass->record)[stage + 1] = batch.state.slice(member.first_row, member.rows);
    }
  }
  for (const Batch::Member& member : batch.members) member.pass->sequence->computed += member.rows;
}

void run_passes(const Stack& stack, std::span<const Pass> passes,
                const std::function<void(const Batch&)>& finish) {
  std::vector<std::size_t> order(passes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return passes[index].first_stage; });
  for (auto next = order.begin(); next != order.end();) {
    Batch batch;
    const auto fits = [&](const Sequence& sequence) {
      return batch.rows.empty() ||
             batch.rows.size() + sequence.tokens.size() - sequence.computed <= kBatchRows;
    };
    for (; next != order.end() && fits(*passes[*next].sequence); ++next)
      batch.add(*next, passes[*next]);
    run_batch(stack, batch);
    finish(batch);
  }
}

Sequence sequence_for(const Stack& stack, const Tokens& prompt, std::size_t input_size) {
  return {.tokens = prompt,
          .prompt_size = prompt.size(),
          .memory = std::vector<KeyValues>(stack.sublayers.size()),
          .input_size = input_size};
}

}  // namespace

Sequence start_sequence(const Model& model, const Tokens& prompt) {
  return sequence_for(model.decoder, model.encoder ? Tokens{model.special.decoder_start} : prompt,
                      prompt.size());
}

void encode(const Model& model, std::span<const Encoding> encodings) {
  if (!model.encoder) return;
  std::vector<Sequence> inputs;
  std::vector<Pass> passes;
  inputs.reserve(encodings.size());
  for (const Encoding& encoding : encodings) {
    Sequence& input =
        inputs.emplace_back(sequence_for(*model.encoder, *encoding.input, encoding.input->size()));
    input.patch = encoding.pass.sequence->patch;
    passes.emplace_back(encoding.pass).sequence = &input;
  }
  run_passes(*model.encoder, passes, [&](const Batch& batch) {
    std::vector<Row> rows = batch.rows;
    for (const Batch::Member& member : batch.members) {
      for (Row& row : std::span(rows).subspan(member.first_row, member.rows))
        row.sequence = encodings[member.index].pass.sequence;
    }
    for (std::size_t index = 0; index < model.decoder.sublayers.size(); ++index) {
      if (model.decoder.sublayers[index].kind == Kind::kCrossAttention)
        remember(model.decoder, index, batch.state, rows);
    }
  });
}

void remember_encoded(const Model& model, std::size_t sublayer, const Matrix& encoded,
                      Sequence& sequence) {
  std::vector<Row> rows;
  for (std::size_t position = 0; position < encoded.rows(); ++position)
    rows.push_back({&sequence, position, sequence.patch});
  remember(model.decoder, sublayer, encoded, rows);
}

void decode(const Model& model, std::span<const Pass> passes, const VisitLogits& visit) {
  run_passes(model.decoder, passes, [&](const Batch& batch) {
    Matrix states(kLogitRows, model.decoder.width);
    std::vector<Row> rows;
    std::vector<std::size_t> owners;
    const auto flush = [&] {
      Matrix logits = apply(model.head, states, rows);
      tbb::parallel_for(std::size_t{0}, rows.size(), [&](std::size_t i) {
        visit(owners[i], rows[i].position + 1 - rows[i].sequence->prompt_size, logits.row(i));
      });
      rows.clear();
      owners.clear();
    };
    for (const Batch::Member& member : batch.members) {
      for (std::size_t row = member.first_row; row < member.first_row + member.rows; ++row) {
        if (batch.rows[row].position + 1 < member.pass->sequence->prompt_size) continue;
        if (rows.size() == kLogitRows) flush();
        std::copy_n(batch.state.row(row), states.stride(), states.row(rows.size()));
        scale_by(states.row(rows.size()), model.head_scale, states.columns());
        rows.push_back(batch.rows[row]);
        owners.push_back(member.index);
      }
    }
    flush();
  });
}

}  // namespace cled::lab
