#pragma once

#include <string>
#include <string_view>

#include "cled/detector.h"

namespace cled::records {

constexpr std::string_view verdict_name(bool corrupted) {
  return corrupted ? "corrupted" : "clean";
}

// The object that `cled check --json` prints for a text.
// `more` is further members, each after a comma.
void append_report(std::string& out, std::string_view id_as_json, const Report& report,
                   std::string_view more = {});

}  // namespace cled::records
