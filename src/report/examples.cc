#include "report/examples.h"

#include <algorithm>

#include "base/utf8.h"

namespace cled::report {
namespace {

constexpr std::size_t kAround = 200;
constexpr std::string_view kEllipsis = "\u2026";

std::string start_of(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && is_continuation(text[bytes])) --bytes;
  return std::string(text.substr(0, bytes)).append(kEllipsis);
}

std::string end_of(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  text.remove_prefix(text.size() - bytes);
  while (!text.empty() && is_continuation(text[0])) text.remove_prefix(1);
  return std::string(kEllipsis).append(text);
}

bool is_worse(const Example& one, const Example& other) {
  return std::pair(one.score, one.end - one.start) >
         std::pair(other.score, other.end - other.start);
}

}  // namespace

void mark(Example& example, std::string_view text, const Reason& reason) {
  constexpr std::size_t kOfTheSpan = 400;
  example.kind = reason.kind;
  example.start = std::min(reason.start, text.size());
  example.end = std::min(reason.end, text.size());
  if (!example.excerpt) return;
  example.excerpt->before = end_of(text.substr(0, example.start), kAround);
  example.excerpt->bad =
      start_of(text.substr(example.start, example.end - example.start), kOfTheSpan);
  example.excerpt->after = start_of(text.substr(example.end), kAround);
}

Example example_of(const records::Record& record, float score, const Reason& reason,
                   bool with_text) {
  Example example{record.id ? start_of(record.id->text, kAround) : "",
                  record.place.text(),
                  record.turn,
                  record.channel,
                  start_of(record.model, kAround),
                  start_of(record.replica, kAround),
                  kNoTime,
                  score,
                  {},
                  0,
                  0,
                  record.text.size(),
                  {}};
  if (with_text) example.excerpt = {end_of(record.prompt, kAround), {}, {}, {}};
  mark(example, record.text, reason);
  return example;
}

void WorstExamples::add(const Example& example, const std::vector<std::string>& shelves) {
  constexpr std::size_t kOnAShelf = 4;
  for (const std::string& name : shelves) {
    std::vector<Example>& shelf = shelves_[name];
    if (shelf.size() == kOnAShelf && !is_worse(example, shelf.back())) continue;
    // A kind's own shelf shows different texts, and any other shows different kinds.
    const auto alike = std::ranges::find_if(shelf, [&](const Example& one) {
      return one.kind == example.kind && (name != one.kind || one.bytes == example.bytes);
    });
    if (alike != shelf.end() && !is_worse(example, *alike)) continue;
    if (alike != shelf.end()) shelf.erase(alike);
    shelf.insert(std::ranges::upper_bound(shelf, example, is_worse), example);
    if (shelf.size() > kOnAShelf) shelf.pop_back();
  }
}

std::vector<Example> WorstExamples::choose(const std::vector<std::string>& first,
                                           const std::vector<std::string>& others) const {
  constexpr std::size_t kMost = 20;
  std::vector<Example> chosen;
  const auto take_in_turn = [&](const std::vector<std::string>& names, std::size_t most) {
    const auto from = static_cast<std::ptrdiff_t>(chosen.size());
    for (std::size_t rank = 0; rank < kMost; ++rank) {
      for (const std::string& name : names) {
        const auto shelf = shelves_.find(name);
        if (chosen.size() == most || shelf == shelves_.end() || rank >= shelf->second.size())
          continue;
        const Example& next = shelf->second[rank];
        const auto is_next = [&next](const Example& one) {
          return one.place == next.place && one.id == next.id && one.turn == next.turn;
        };
        if (std::ranges::none_of(chosen, is_next)) chosen.push_back(next);
      }
    }
    std::stable_sort(chosen.begin() + from, chosen.end(), is_worse);
  };
  take_in_turn(first, kMost / 2);
  take_in_turn(others, kMost);
  return chosen;
}

}  // namespace cled::report
