#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "proxy/spool.h"

namespace cled::serving {

// What ties a line to a request. Both are plain, or empty.
struct RequestIds {
  std::string request;
  std::string trace;
};

// One JSON object a line. Callers give it no user text and no keys. Thread-safe.
class Log {
 public:
  struct Field {
    Field(std::string_view field_name, std::string_view text);
    Field(std::string_view field_name, double number);

    std::string_view name;
    std::string json;
  };

  Log(Spool::Write write, std::function<void()> on_loss)
      : spool_(std::move(write), std::move(on_loss)) {}

  void info(std::string_view event, std::initializer_list<Field> fields) {
    add("info", event, {}, fields);
  }
  void warn(std::string_view event, std::initializer_list<Field> fields) {
    add("warning", event, {}, fields);
  }
  void warn(std::string_view event, const RequestIds& ids, std::initializer_list<Field> fields) {
    add("warning", event, ids, fields);
  }

 private:
  void add(std::string_view level, std::string_view event, const RequestIds& ids,
           std::initializer_list<Field> fields);

  Spool spool_;
};

}  // namespace cled::serving
