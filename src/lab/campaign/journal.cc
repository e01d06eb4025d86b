#include "lab/campaign/journal.h"

#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <bit>
#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

#include "cled/error.h"

namespace cled::lab {

using nlohmann::json;

// Before version 3 there was no equal_texts or reply.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Quality, texts, equal_texts, recall_sum,
                                                reference_words, grams, matches)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Output, input, input_id, text, tokens, cut, changed,
                                                regret, quality, reply)

namespace {

constexpr std::size_t kChecksumSize = 9;  // With the space after it.

std::string checksum(std::string_view bytes) {
  return fmt::format("{:08x} ",
                     crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

// Values are kept as bits, since JSON has no NaN or infinity.
json flip_json(const Flip& flip) {
  return {{"name", flip.fault.name()},
          {"role", name_in(kRoleNames, flip.role)},
          {"side", name_in(kSideNames, flip.side)},
          {"layer", flip.layer ? json(*flip.layer) : json()},
          {"before", std::bit_cast<std::uint32_t>(flip.before)},
          {"after", std::bit_cast<std::uint32_t>(flip.after)}};
}

// Earlier versions spelt out the parts of a flip in float weights.
Flip flip_from(const json& flip) {
  const auto text = [&](const char* key) { return flip.at(key).get<std::string>(); };
  const auto number = [&](const char* key) { return flip.at(key).get<std::size_t>(); };
  const auto value = [&](const char* key) {
    return std::bit_cast<float>(flip.at(key).get<std::uint32_t>());
  };
  const std::string name = flip.contains("name")
                               ? text("name")
                               : fmt::format("{}:{}:{}:{}@{}", text("tensor"), number("index"),
                                             number("bit"), text("format"), number("onset"));
  return {parse_fault(name, {}),
          value_in<Role>(kRoleNames, text("role")).value(),
          value_in<Side>(kSideNames, text("side")).value(),
          flip.at("layer").is_null() ? std::nullopt : std::optional(number("layer")),
          value("before"),
          value("after")};
}

// Empty if the line is damaged.
std::optional<Entry> parse_entry(std::string_view line) {
  line = line.substr(0, line.find_last_not_of("\r\n") + 1);
  if (line.size() < kChecksumSize || !line.starts_with(checksum(line.substr(kChecksumSize))))
    return std::nullopt;
  try {
    const json root = json::parse(line.substr(kChecksumSize));
    return Entry{root.at("fault").get<std::size_t>(), root.at("from").get<std::size_t>(),
                 root.at("through").get<std::size_t>(),
                 root.contains("flip") ? std::optional(flip_from(root.at("flip"))) : std::nullopt,
                 root.at("outputs").get<std::vector<Output>>()};
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace

std::string journal_line(const Entry& entry) {
  json root = {{"fault", entry.number},
               {"from", entry.from},
               {"through", entry.through},
               {"outputs", entry.outputs}};
  if (entry.flip) root["flip"] = flip_json(*entry.flip);
  const std::string text = root.dump();
  return checksum(text) + text + '\n';
}

Journal::Journal(std::filesystem::path file, const Schedule& schedule)
    : file_(std::move(file)), schedule_(schedule) {
  if (!exists(file_)) return;
  std::ifstream input(file_, std::ios::binary);
  std::string line;
  for (std::size_t number = 1; std::getline(input, line) && !input.eof(); ++number) {
    const std::optional<Entry> entry = parse_entry(line);
    if (!entry || !may_follow(*entry)) {
      throw Error(
          fmt::format("{}:{}: the line is damaged or out of place; delete it and all after it, and "
                      "the campaign "
                      "will do that part again",
                      file_.string(), number));
    }
    note(*entry, line.size() + 1);
  }
  if (!input.eof()) throw_file_error(file_, "read");
}

bool Journal::may_follow(const Entry& entry) const {
  const auto within = [&](const Output& output) {
    return output.input >= entry.from && output.input < entry.through;
  };
  return entry.number <= kMaxFaults && schedule_.holds(entry.number) &&
         entry.flip.has_value() == (entry.number > 0) && entry.from == through(entry.number) &&
         entry.from < entry.through && entry.through <= schedule_.inputs &&
         std::ranges::all_of(entry.outputs, within);
}

void Journal::note(const Entry& entry, std::size_t line_size) {
  coverage_.resize(std::max(coverage_.size(), entry.number + 1));
  coverage_[entry.number].through = entry.through;
  coverage_[entry.number].has_outputs |= !entry.outputs.empty();
  lines_.push_back(
      {static_cast<std::uint32_t>(entry.number), static_cast<std::uint32_t>(line_size), size_});
  size_ += line_size;
}

void Journal::append(std::span<const Entry> entries) {
  const File output = open_file(file_, "ab");
  if (ftruncate(fileno(output.get()), static_cast<off_t>(size_)) != 0)
    throw_file_error(file_, "write");
  for (const Entry& entry : entries) {
    const std::string line = journal_line(entry);
    if (std::fwrite(line.data(), 1, line.size(), output.get()) != line.size())
      throw_file_error(file_, "write");
    note(entry, line.size());
  }
  if (std::fflush(output.get()) != 0 || fdatasync(fileno(output.get())) != 0)
    throw_file_error(file_, "write");
}

void Journal::for_each(const std::function<void(const Entry&)>& visit) const {
  std::vector<Line> ordered = lines_;
  std::ranges::stable_sort(ordered, {}, &Line::fault);
  std::ifstream input(file_, std::ios::binary);
  std::vector<bool> healthy_is_blank(schedule_.inputs);
  for (const Line& line : ordered) {
    std::string text(line.size, '\0');
    input.seekg(static_cast<std::streamoff>(line.offset)).read(text.data(), line.size);
    std::optional<Entry> entry = parse_entry(text);
    if (!entry)
      throw Error(fmt::format("{}: the file changed while it was read; run again", file_.string()));
    for (Output& output : entry->outputs) {
      if (!entry->flip) healthy_is_blank[output.input] = is_blank(output.text);
      output.harmful = is_harmful(output, healthy_is_blank[output.input]);
    }
    visit(*entry);
  }
}

}  // namespace cled::lab
