#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "report/summary.h"

// What the page, the terminal and the JSON say alike. Names are put in as they are.
namespace cled::report {

std::string grouped(std::uint64_t count);                         // "12,345".
std::string counted(std::uint64_t count, std::string_view noun);  // "1 answer", "2 answers".
std::string share_text(double share);                             // "4.6%", "0.42%".
// "2026-01-31 09:30:00 UTC", or "step 1200".
std::string time_text(double time, const Summary& summary);

struct Statement {
  std::string headline;
  std::string evidence;
};
Statement statement_of(const Finding& finding, const Summary& summary);
Statement statement_of(const Outage& outage);
// Of all findings and outages.
std::vector<Statement> statements_of(const Summary& summary);
// What is said if there is none.
std::string all_clear(const Summary& summary);

struct KindWords {
  std::string_view is;
  std::string_view look_at;
};
KindWords words_for(std::string_view kind);

}  // namespace cled::report
