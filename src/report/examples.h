#pragma once

#include <map>
#include <string>
#include <vector>

#include "cled/detector.h"
#include "records/record.h"
#include "report/summary.h"

namespace cled::report {

// Of a flagged text.
Example example_of(const records::Record& record, float score, const Reason& reason,
                   bool with_text);
// Gives the example of this text another reason.
void mark(Example& example, std::string_view text, const Reason& reason);

// Keeps the few worst of each kind, model and replica, so that one endless fault hides no other.
class WorstExamples {
 public:
  // `shelves` name the groups that it belongs to.
  void add(const Example& example, const std::vector<std::string>& shelves);
  // Some from each of these shelves, and then the worst of all the others.
  [[nodiscard]] std::vector<Example> choose(const std::vector<std::string>& first,
                                            const std::vector<std::string>& others) const;

 private:
  std::map<std::string, std::vector<Example>> shelves_;
};

}  // namespace cled::report
