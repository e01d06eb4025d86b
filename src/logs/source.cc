#include "logs/source.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/names.h"

namespace cled::logs {

std::string flag_of(Field field) {
  std::string flag = fmt::format("--{}-field", name_in(kFieldNames, field));
  std::ranges::replace(flag, '_', '-');
  return flag;
}

bool Fields::any() const { return !std::ranges::all_of(*this, &std::string::empty); }

}  // namespace cled::logs
