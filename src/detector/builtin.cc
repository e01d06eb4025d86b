#include "detector/builtin.h"

#include "base/embed.h"
#include "detector/file.h"

CLED_EMBED(cled_default_detector, "default.cled");
CLED_EMBED(cled_paper_detector, "paper.cled");

namespace cled::detail {

std::shared_ptr<const DetectorModel> builtin_model(std::string_view name) {
  const auto parse = [name](std::string_view bytes) {
    return std::make_shared<const DetectorModel>(parse_detector(bytes, name));
  };
  if (name == "default") {
    static const auto model = parse({cled_default_detector, cled_default_detector_end});
    return model;
  }
  if (name == "paper") {
    static const auto model = parse({cled_paper_detector, cled_paper_detector_end});
    return model;
  }
  return nullptr;
}

}  // namespace cled::detail
