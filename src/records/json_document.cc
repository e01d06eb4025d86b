#include "records/json_document.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <rapidjson/document.h>
#include <rapidjson/pointer.h>

#include <algorithm>
#include <charconv>
#include <span>
#include <utility>

#include "base/utf8.h"
#include "records/rapid_json.h"

namespace cled::records {
namespace {

class TreeBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TreeBuilder> {
 public:
  TreeBuilder(rapidjson::Document& tree, bool numbers_as_strings)
      : tree_(tree), numbers_as_strings_(numbers_as_strings) {}

  bool Null() { return has_room() && tree_.Null(); }
  bool Bool(bool value) { return has_room() && tree_.Bool(value); }
  bool RawNumber(const char* text, unsigned size, bool /*copy*/) {
    if (!has_room()) return false;
    if (numbers_as_strings_) return tree_.String(text, size, false);
    if (const auto count = count_in({text, size})) return tree_.Uint64(*count);
    std::int64_t negative = 0;
    if (const auto [end, error] = std::from_chars(text, text + size, negative);
        error == std::errc() && end == text + size) {
      return tree_.Int64(negative);
    }
    double number = 0;
    std::from_chars(text, text + size, number);
    return tree_.Double(number);
  }
  bool String(const char* text, unsigned size, bool /*copy*/) {
    return has_room() && tree_.String(text, size, false);
  }
  bool StartObject() { return descend() && tree_.StartObject(); }
  bool StartArray() { return descend() && tree_.StartArray(); }
  bool EndObject(unsigned members) { return ascend() && tree_.EndObject(members); }
  bool EndArray(unsigned elements) { return ascend() && tree_.EndArray(elements); }

 private:
  bool has_room() { return ++values_ <= kMaxJsonValues; }
  bool descend() { return has_room() && ++depth_ <= kMaxJsonDepth; }
  bool ascend() { return depth_-- > 0; }

  rapidjson::Document& tree_;
  bool numbers_as_strings_;
  std::size_t values_ = 0;
  std::size_t depth_ = 0;
};

bool is_among(const JsonMembers& members, std::string_view name) {
  return std::ranges::count(members, name, &JsonMember::name) > 0;
}

// `start` is a brace, and any members with a comma after each.
std::string object_from(std::string start, const JsonMembers& members) {
  for (const JsonMember& member : members)
    if (!member.value.empty()) start += fmt::format(R"("{}":{},)", member.name, member.value);
  if (start.back() == ',') start.pop_back();
  return start + '}';
}

}  // namespace

Json Json::operator[](std::string_view name) const {
  if (value_ == nullptr || !value_->IsObject()) return {};
  // Of members with one name, servers and clients take the last.
  for (auto member = value_->MemberEnd(); member != value_->MemberBegin();) {
    --member;
    if (std::string_view(member->name.GetString(), member->name.GetStringLength()) == name)
      return Json(&member->value);
  }
  return {};
}

Json Json::item(std::size_t index) const {
  return is_array() && index < value_->Size() ? Json(value_->Begin() + index) : Json();
}

std::vector<Json> Json::items() const {
  std::vector<Json> items;
  if (is_array())
    for (const rapidjson::Value& item : value_->GetArray()) items.emplace_back(&item);
  return items;
}

bool Json::has(std::string_view name) const { return (*this)[name].value_ != nullptr; }

std::vector<std::pair<std::string_view, Json>> Json::members() const {
  std::vector<std::pair<std::string_view, Json>> members;
  if (!is_object()) return members;
  for (const auto& member : value_->GetObject())
    members.emplace_back(Json(&member.name).text(), Json(&member.value));
  return members;
}

std::size_t Json::size() const { return is_object() ? value_->MemberCount() : 0; }

bool Json::present() const { return value_ != nullptr && !value_->IsNull(); }
bool Json::given() const { return is_string() ? !text().empty() : present(); }
bool Json::is_string() const { return value_ != nullptr && value_->IsString(); }
bool Json::is_array() const { return value_ != nullptr && value_->IsArray(); }
bool Json::is_object() const { return value_ != nullptr && value_->IsObject(); }

bool Json::is(bool truth) const {
  return value_ != nullptr && value_->IsBool() && value_->GetBool() == truth;
}

std::string_view Json::text() const {
  return is_string() ? std::string_view(value_->GetString(), value_->GetStringLength()) : "";
}

std::optional<std::size_t> Json::count() const {
  if (value_ == nullptr || !value_->IsUint64()) return std::nullopt;
  return value_->GetUint64();
}

std::optional<double> Json::number() const {
  if (value_ == nullptr || !value_->IsNumber()) return std::nullopt;
  return value_->GetDouble();
}

std::string Json::with(const JsonMembers& members) const {
  std::string out = "{";
  for (const auto& [name, value] : this->members())
    if (!is_among(members, name)) out += fmt::format("{}:{},", json_string(name), value.as_json());
  return object_from(std::move(out), members);
}

std::string Json::as_json() const {
  if (value_ == nullptr) return "null";
  rapidjson::StringBuffer buffer;
  JsonWriter writer(buffer);
  value_->Accept(writer);
  return {buffer.GetString(), buffer.GetSize()};
}

std::string Json::scalar() const {
  if (is_string()) return std::string(text());
  return is_array() || is_object() ? std::string() : copy();
}

JsonPointer::JsonPointer(const std::string& text) {
  const rapidjson::Pointer pointer((text.empty() || text[0] == '/' ? text : '/' + text).c_str());
  if (!pointer.IsValid()) {
    throw Error(fmt::format(
        R"("{}" is not a JSON pointer; write one like /choices/0/text, with ~0 for ~ and ~1 for /)",
        text));
  }
  for (const auto& token : std::span(pointer.GetTokens(), pointer.GetTokenCount()))
    steps_.push_back({{token.name, token.length}, token.index});
}

Json JsonPointer::in(Json root, const std::function<Json(Json)>& open) const {
  for (const Step& step : steps_) {
    if (open) root = open(root);
    root = root.is_array() ? root.item(step.index) : root[step.name];
  }
  return root;
}

JsonPointer JsonPointer::parent() const {
  JsonPointer parent = *this;
  if (!steps_.empty()) parent.steps_.pop_back();
  return parent;
}

std::string_view JsonPointer::first_name() const {
  return steps_.empty() ? std::string_view() : steps_.front().name;
}

struct JsonDocument::Tree {
  explicit Tree(std::string_view source) : json(source) {}

  std::string_view json;
  std::string strings;
  // Most documents are one small event, and many may be held at once.
  rapidjson::MemoryPoolAllocator<> pool{std::clamp<std::size_t>(2 * json.size(), 512, 4096)};
  rapidjson::Document root{&pool};

  [[nodiscard]] std::string_view name_of(std::ptrdiff_t member) const {
    return Json(&root.MemberBegin()[member].name).text();
  }

  // Of each member, with its name. Strings are unescaped in place, so that still begins after its
  // quotation mark.
  [[nodiscard]] std::vector<std::string_view> sources() const {
    std::vector<std::string_view> found;
    std::size_t prepared = 0;
    std::size_t start = 0;
    for (std::ptrdiff_t member = 0; member < root.MemberCount(); ++member) {
      const std::size_t next = name_of(member).data() - strings.data() - 1;
      const std::string_view rest = json.substr(start);
      const std::size_t size = offset_before_preparing(rest, next - std::exchange(prepared, next));
      if (member > 0) found.push_back(rest.substr(0, rest.rfind(',', size)));
      start += size;
    }
    if (root.MemberCount() > 0) found.push_back(json.substr(start, json.rfind('}') - start));
    return found;
  }
};

JsonDocument::JsonDocument(std::string_view json) : JsonDocument(json, false) {}

JsonDocument::JsonDocument(std::string_view json, bool numbers_as_strings)
    : tree_(std::make_unique<Tree>(json)) {
  rapidjson::ParseResult result;
  auto build = [&](rapidjson::Document& tree) {
    TreeBuilder builder(tree, numbers_as_strings);
    result = parse_json(json, tree_->strings, builder);
    return !result.IsError();
  };
  tree_->root.Populate(build);
  if (result.Code() == rapidjson::kParseErrorTermination) {
    throw JsonLimitError(fmt::format("past the limit of {} levels of nesting or {} values",
                                     kMaxJsonDepth, kMaxJsonValues));
  }
  if (result.IsError()) throw Error(syntax_problem(result));
}

JsonDocument::JsonDocument(
    const std::vector<std::pair<std::string_view, std::string_view>>& members)
    : tree_(std::make_unique<Tree>("")) {
  const auto refer_to = [](std::string_view text) {
    return rapidjson::StringRef(text.empty() ? "" : text.data(), text.size());
  };
  tree_->root.SetObject();
  for (const auto& [name, value] : members)
    tree_->root.AddMember(refer_to(name), refer_to(value), tree_->pool);
}

JsonDocument::JsonDocument(JsonDocument&&) noexcept = default;
JsonDocument::~JsonDocument() = default;

Json JsonDocument::root() const { return Json(&tree_->root); }

std::string JsonDocument::with(const JsonMembers& members) const {
  std::string out = "{";
  std::ptrdiff_t old = 0;
  for (const std::string_view source : tree_->sources())
    if (!is_among(members, tree_->name_of(old++))) out.append(source) += ',';
  return object_from(std::move(out), members);
}

std::string_view JsonDocument::source_of(std::string_view name) const {
  constexpr std::string_view kSpace = " \t\r\n";
  for (std::ptrdiff_t member = tree_->root.MemberCount(); member-- > 0;) {
    if (tree_->name_of(member) != name) continue;
    std::string_view source = tree_->sources()[member];
    source.remove_prefix(source.find_first_not_of(kSpace, source.find(':', name.size()) + 1));
    return source.substr(0, source.find_last_not_of(kSpace) + 1);
  }
  return {};
}

std::string JsonDocument::number_as_written(const JsonPointer& pointer) const {
  const Json number = pointer.in(root());
  if (number.count()) return number.as_json();
  return std::string(pointer.in(JsonDocument(tree_->json, true).root()).text());
}

std::optional<std::size_t> count_in(std::string_view text) {
  if (text.ends_with(".0")) text.remove_suffix(2);
  std::size_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return count;
}

bool is_json(std::string_view text) {
  constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseIterativeFlag |
                              rapidjson::kParseNumbersAsStringsFlag;
  std::string buffer;
  const std::size_t size = prepare_json(text, buffer);
  rapidjson::InsituStringStream stream(buffer.data());
  rapidjson::BaseReaderHandler<> ignores;
  return !rapidjson::Reader().Parse<kFlags>(stream, ignores).IsError() && stream.Tell() == size;
}

std::string json_string(std::string_view text) {
  const std::string valid = valid_utf8(text);
  rapidjson::StringBuffer buffer;
  JsonWriter(buffer).String(valid.data(), static_cast<rapidjson::SizeType>(valid.size()));
  return {buffer.GetString(), buffer.GetSize()};
}

std::string json_object(const JsonMembers& members) { return object_from("{", members); }

std::string json_array(const std::vector<std::string>& values) {
  return fmt::format("[{}]", fmt::join(values, ","));
}

std::string json_count(std::optional<std::size_t> count) {
  return count ? std::to_string(*count) : std::string();
}

}  // namespace cled::records
