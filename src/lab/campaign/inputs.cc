#include "lab/campaign/inputs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "base/place.h"
#include "base/utf8.h"
#include "cled/error.h"
#include "records/line_reader.h"
#include "records/record.h"

namespace cled::lab {
namespace {

class InputParser {
 public:
  explicit InputParser(const InputSource& source)
      : id_(source.id_field),
        input_(source.input_field),
        reference_(source.reference_field),
        fault_(source.fault_field) {}

  [[nodiscard]] Input parse(std::string_view line, std::size_t number) const {
    constexpr std::size_t kMaxIdBytes = 1024;
    const records::JsonDocument document = records::parse_row(line);
    const auto text = input_.text_in(document.root());
    if (!text) {
      throw Error(fmt::format(
          "the record has no field {}; add it, or point --input-field at the input", input_.name));
    }
    const std::optional<records::Id> id = records::id_at(id_, document);
    if (id ? id->text.size() > kMaxIdBytes : id_.in(document.root()).present()) {
      throw Error(
          fmt::format("the id is no number or string of up to {} bytes; write one", kMaxIdBytes));
    }
    return {"", id ? id->as_json() : std::to_string(number), *text,
            reference_.text_in(document.root()),
            fault_.name.empty() ? std::nullopt : fault_.text_in(document.root())};
  }

 private:
  struct TextField {
    std::string name;
    records::JsonPointer pointer;

    explicit TextField(const std::string& field) : name(field), pointer(field) {}

    [[nodiscard]] std::optional<std::string> text_in(records::Json root) const {
      const records::Json value = pointer.in(root);
      if (!value.present()) return std::nullopt;
      if (!value.is_string())
        throw Error(
            fmt::format("there is no string at {}; write one, or name another field", name));
      if (value.text().size() > kMaxInputBytes) {
        throw Error(fmt::format("{} is longer than the limit of {} MiB; shorten it", name,
                                kMaxInputBytes >> 20));
      }
      return valid_utf8(value.text());
    }
  };

  records::JsonPointer id_;
  TextField input_;
  TextField reference_;
  TextField fault_;
};

}  // namespace

void for_each_input(const InputSource& source, const std::function<void(Input)>& visit) {
  const InputParser parser(source);
  std::size_t count = 0;
  std::shared_ptr<const std::string> previous;
  std::shared_ptr<const std::string> latest;
  for (const std::string& file : source.files) {
    records::LineReader reader(file);
    for (records::Block block; count < source.limit && reader.next(block);) {
      records::for_each_line(block, [&](std::string_view line, std::size_t number) {
        if (count == source.limit) return;
        const std::string place = fmt::format("{}:{}", file, number);
        Input input = at_place(place, [&] { return parser.parse(line, ++count); });
        input.place = place;
        input.index = count - 1;
        if (!latest || *latest != input.text)
          previous = std::exchange(latest, std::make_shared<const std::string>(input.text));
        input.previous = previous;
        visit(std::move(input));
      });
    }
  }
  if (count == 0) {
    throw Error(fmt::format(
        R"({}: there are no inputs; write one a line, like {{"id": "a", "input": "Hello"}})",
        fmt::join(source.files, ", ")));
  }
}

void UniqueIds::add(const Input& input) {
  if (size() == kMaxInputs)
    throw Error(
        fmt::format("{}: past the limit of {} inputs; pass --limit", input.place, kMaxInputs));
  if (!hashes_.insert(std::hash<std::string>()(input.id)).second) {
    throw Error(fmt::format("{}: an earlier input has the id {} too; give each its own",
                            input.place, input.id));
  }
}

std::string input_line(const Input& input) {
  return fmt::format(
      R"({{"id": {}, "input": {}{}}})", input.id, records::json_string(input.text),
      input.reference ? R"(, "reference": )" + records::json_string(*input.reference) : "");
}

}  // namespace cled::lab
