#include "records/json_document.h"

#include <fmt/core.h>
#include <rapidjson/document.h>

#include <algorithm>
#include <charconv>

#include "records/json_fields.h"
#include "records/rapid_json.h"

namespace cled::records {
namespace {

class TreeBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TreeBuilder> {
 public:
  explicit TreeBuilder(rapidjson::Document& tree) : tree_(tree) {}

  bool Null() { return has_room() && tree_.Null(); }
  bool Bool(bool value) { return has_room() && tree_.Bool(value); }
  bool RawNumber(const char* text, unsigned size, bool /*copy*/) {
    if (!has_room()) return false;
    if (const auto count = JsonValue{JsonValue::Type::kNumber, {text, size}}.as_count())
      return tree_.Uint64(*count);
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
  std::size_t values_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace

Json Json::operator[](std::string_view name) const {
  if (!is_object()) return {};
  // Of members with one name, servers and clients take the last.
  for (auto member = value_->MemberEnd(); member != value_->MemberBegin();) {
    --member;
    if (Json(&member->name).text() == name) return Json(&member->value);
  }
  return {};
}

std::vector<Json> Json::items() const {
  std::vector<Json> items;
  if (is_array())
    for (const rapidjson::Value& item : value_->GetArray()) items.emplace_back(&item);
  return items;
}

bool Json::present() const { return value_ != nullptr && !value_->IsNull(); }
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

std::string Json::as_json() const {
  if (value_ == nullptr) return "null";
  rapidjson::StringBuffer buffer;
  JsonWriter writer(buffer);
  value_->Accept(writer);
  return {buffer.GetString(), buffer.GetSize()};
}

struct JsonDocument::Tree {
  static constexpr std::size_t kChunkBytes = 4096;  // Most documents are one small event.

  std::string_view json;
  std::string strings;
  rapidjson::MemoryPoolAllocator<> pool{kChunkBytes};
  rapidjson::Document root{&pool};
};

JsonDocument::JsonDocument(std::string_view json) : tree_(std::make_unique<Tree>()) {
  tree_->json = json;
  rapidjson::ParseResult result;
  auto build = [&](rapidjson::Document& tree) {
    TreeBuilder builder(tree);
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

JsonDocument::JsonDocument(JsonDocument&&) noexcept = default;
JsonDocument::~JsonDocument() = default;

Json JsonDocument::root() const { return Json(&tree_->root); }

std::string JsonDocument::with(const std::vector<JsonMember>& members) const {
  const std::string_view json = tree_->json;
  const auto object = tree_->root.GetObject();
  // Strings are unescaped in place, so a name still begins just after its quotation mark.
  const auto offset_of = [&](std::ptrdiff_t member) -> std::size_t {
    return object.begin()[member].name.GetString() - tree_->strings.data() - 1;
  };
  std::string out = "{";
  for (std::ptrdiff_t old = 0, count = object.MemberCount(); old < count; ++old) {
    const std::string_view name = Json(&object.begin()[old].name).text();
    if (std::ranges::count(members, name, &JsonMember::name) > 0) continue;
    const std::size_t end =
        old + 1 == count ? json.rfind('}') : json.rfind(',', offset_of(old + 1));
    out.append(json.substr(offset_of(old), end - offset_of(old))) += ',';
  }
  for (const JsonMember& member : members)
    out += fmt::format(R"("{}":{},)", member.name, member.value);
  if (out.back() == ',') out.pop_back();
  return out + '}';
}

}  // namespace cled::records
