#include "lab/runtime/tokenizer/merges.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <queue>

#include "cled/error.h"
#include "lab/runtime/checkpoint/json_whole.h"
#include "records/line_reader.h"

namespace cled::lab {
namespace {

using nlohmann::json;

std::uint64_t pair_key(Token left, Token right) { return std::uint64_t{left} << 32 | right; }

}  // namespace

Merges::Merges(const JsonFile& description) {
  if (const std::string type = description.text("/model/type", "BPE"); type != "BPE") {
    description.refuse(
        fmt::format("the tokeniser {} is not supported; use a model with a BPE tokeniser", type));
  }
  description.read([&](const json& root) {
    read_wholes(root.at("model").at("vocab"), ids_);
    for (const json& merge : root.at("model").at("merges")) {
      const bool known = merge.is_string() ? add_merge(merge.get<std::string>())
                                           : add_merge(merge.at(0).get<std::string>(),
                                                       merge.at(1).get<std::string>());
      if (!known) description.refuse_as_damaged("a merge is not in the vocabulary");
    }
  });
  for (const auto& entry : ids_) spellings_[entry.second] = entry.first;
}

Merges::Merges(const std::filesystem::path& folder) {
  JsonFile(folder / "vocab.json").read([this](const json& root) { read_wholes(root, ids_); });
  const std::string file = folder / "merges.txt";
  records::for_each_line_of(file, [&](std::string_view line, std::size_t number) {
    if (!line.starts_with("#version") && !add_merge(line)) {
      throw Error(fmt::format("{}:{}: vocab.json lacks this pair; get both files of one tokeniser",
                              file, number));
    }
  });
  for (const auto& entry : ids_) spellings_[entry.second] = entry.first;
}

bool Merges::add_merge(const std::string& left, const std::string& right) {
  if (!ids_.contains(left) || !ids_.contains(right) || !ids_.contains(left + right)) return false;
  merges_.emplace(pair_key(ids_[left], ids_[right]), Merge{merges_.size(), ids_[left + right]});
  return true;
}

bool Merges::add_merge(std::string_view both) {
  const std::size_t space = both.find(' ');
  return add_merge(std::string(both.substr(0, space)), std::string(both.substr(space + 1)));
}

std::optional<Token> Merges::id_of(const std::string& spelling) const {
  const auto found = ids_.find(spelling);
  return found != ids_.end() ? std::optional(found->second) : std::nullopt;
}

std::string_view Merges::spelling_of(Token token) const {
  const auto found = spellings_.find(token);
  return found != spellings_.end() ? found->second : std::string_view();
}

// A heap of candidate merges over a linked list, so that an endless word takes n log n.
void Merges::join(const Tokens& pieces, Tokens& tokens) const {
  struct Link {
    Token token;
    std::size_t previous;
    std::size_t next;  // 0 once it has been merged away.
  };
  std::vector<Link> parts;
  parts.reserve(pieces.size());
  for (const Token piece : pieces) parts.push_back({piece, parts.size() - 1, parts.size() + 1});
  const auto merge_at = [&](std::size_t at) -> const Merge* {
    if (at >= parts.size() || parts[at].next == 0 || parts[at].next == parts.size()) return nullptr;
    const auto merge = merges_.find(pair_key(parts[at].token, parts[parts[at].next].token));
    return merge != merges_.end() ? &merge->second : nullptr;
  };
  using Candidate = std::pair<std::size_t, std::size_t>;  // Rank and place.
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
  const auto offer = [&](std::size_t at) {
    if (const Merge* merge = merge_at(at)) candidates.emplace(merge->rank, at);
  };
  for (std::size_t at = 0; at < parts.size(); ++at) offer(at);
  while (!candidates.empty()) {
    const auto [rank, at] = candidates.top();
    candidates.pop();
    const Merge* merge = merge_at(at);
    if (merge == nullptr || merge->rank != rank) continue;
    parts[at].token = merge->result;
    parts[at].next = std::exchange(parts[parts[at].next].next, 0);
    if (parts[at].next < parts.size()) parts[parts[at].next].previous = at;
    offer(parts[at].previous);
    offer(at);
  }
  for (std::size_t at = 0; at < parts.size(); at = parts[at].next)
    tokens.push_back(parts[at].token);
}

}  // namespace cled::lab
