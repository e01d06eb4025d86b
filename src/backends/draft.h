#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "backends/backend.h"

namespace cled::serving {

// A request as an upstream is to get it: a JSON object with some members changed. Copies are cheap.
class Draft {
 public:
  // `request` must outlive it.
  Draft(const Format& format, const records::JsonDocument& request)
      : format_(&format), request_(&request) {}
  // Throws Error unless `json` is within the limits of a request.
  Draft(const Format& format, std::string json);

  [[nodiscard]] const Format& format() const { return *format_; }
  // All as they were before any change.
  [[nodiscard]] Json root() const { return request_->root(); }
  [[nodiscard]] Json operator[](std::string_view name) const { return root()[name]; }
  [[nodiscard]] Json setting(std::string_view name) const;

  // Names must outlive it. Values are JSON, and an empty one leaves the member out.
  void set(std::string_view name, std::string value);
  void set_in(std::string_view object, std::string_view name, std::string value);
  void set_setting(std::string_view name, std::string value);
  // Adds to the end of one list as it was before any change, perhaps in the place of its last item.
  void append(std::string_view list, std::string item, bool replaces_last);

  [[nodiscard]] bool changed() const { return !changes_.empty() || own_ != nullptr; }
  [[nodiscard]] std::string body() const;

 private:
  struct Own;
  struct Addition {
    std::string_view list;
    std::string item;
    bool replaces_last;
  };

  [[nodiscard]] std::string list_with(const Addition& addition) const;

  const Format* format_;
  std::shared_ptr<const Own> own_;
  const records::JsonDocument* request_;
  records::JsonMembers changes_;
  std::optional<Addition> addition_;  // Only body() copies the list, which may be huge.
};

}  // namespace cled::serving
