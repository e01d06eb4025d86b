#include "backends/draft.h"

#include <algorithm>

namespace cled::serving {

struct Draft::Own {
  explicit Own(std::string text) : json(std::move(text)), document(json) {}

  std::string json;
  records::JsonDocument document;
};

Draft::Draft(const Format& format, std::string json)
    : format_(&format), own_(std::make_shared<Own>(std::move(json))), request_(&own_->document) {}

Json Draft::setting(std::string_view name) const {
  return format_->settings().empty() ? (*this)[name] : (*this)[format_->settings()][name];
}

void Draft::set(std::string_view name, std::string value) {
  std::erase_if(changes_, [name](const records::JsonMember& old) { return old.name == name; });
  changes_.push_back({name, std::move(value)});
}

void Draft::set_in(std::string_view object, std::string_view name, std::string value) {
  const auto changed = std::ranges::find(changes_, object, &records::JsonMember::name);
  const records::JsonMembers members = {{name, std::move(value)}};
  set(object, changed != changes_.end() ? json_with(changed->value, members)
                                        : (*this)[object].with(members));
}

void Draft::set_setting(std::string_view name, std::string value) {
  if (format_->settings().empty()) return set(name, std::move(value));
  set_in(format_->settings(), name, std::move(value));
}

void Draft::append(std::string_view list, std::string item, bool replaces_last) {
  set(list, "");  // body() fills it in.
  addition_ = Addition{list, std::move(item), replaces_last};
}

std::string Draft::list_with(const Addition& addition) const {
  const std::vector<Json> old = (*this)[addition.list].items();
  std::vector<std::string> items;
  if (addition.replaces_last) {
    for (std::size_t i = 0; i + 1 < old.size(); ++i) items.push_back(old[i].as_json());
  } else if (!old.empty()) {
    const std::string_view source = request_->source_of(addition.list);
    items.emplace_back(source.substr(1, source.size() - 2));
  }
  items.push_back(addition.item);
  return json_array(items);
}

std::string Draft::body() const {
  if (!addition_) return request_->with(changes_);
  records::JsonMembers changes = changes_;
  std::ranges::find(changes, addition_->list, &records::JsonMember::name)->value =
      list_with(*addition_);
  return request_->with(changes);
}

}  // namespace cled::serving
