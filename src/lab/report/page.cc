#include "lab/report/page.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <cmath>
#include <kainjow/mustache.hpp>
#include <nlohmann/json.hpp>

#include "base/embed.h"
#include "base/percent.h"
#include "base/utf8.h"

CLED_EMBED(cled_report_page, "page.html");

namespace cled::lab::report {
namespace {

namespace mustache = kainjow::mustache;
using study::Json;

// Control characters become their pictures, like U+241B for escape, which a browser would hide.
std::string visible(std::string_view text) {
  std::string shown;
  for (const char byte : valid_utf8(text)) {
    if (byte >= 0 && byte < ' ' && byte != '\n' && byte != '\t') {
      append_utf8(shown, 0x2400 + byte);
    } else {
      shown += byte;
    }
  }
  return shown;
}

std::string grouped(std::uint64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

// The page picks a form: {{recall.value.percent}}, or {{trials}} for a whole number.
mustache::data forms_of(double number) {
  return mustache::object{{"plain", fmt::format("{:.4g}", number)},
                          {"whole", grouped(std::llround(std::abs(number)))},
                          {"percent", fmt::format("{:.1f}%", 100 * number)},
                          {"fine", fmt::format("{:.3f}%", 100 * number)},
                          {"budget", percent(number)}};
}

mustache::data view_of(const Json& json) {
  if (json.is_object()) {
    mustache::data members;
    for (const auto& item : json.items()) members.set(item.key(), view_of(item.value()));
    return members;
  }
  if (json.is_array()) {
    mustache::data items(mustache::data::type::list);
    for (const Json& item : json) items.push_back(view_of(item));
    return items;
  }
  if (json.is_number_float()) return forms_of(json);
  if (json.is_number()) return grouped(json);
  if (json.is_string()) return visible(json.get<std::string>());
  return json == true;
}

std::string base64(std::string_view bytes) {
  std::vector<unsigned char> text((bytes.size() + 2) / 3 * 4 + 1);
  const int size =
      EVP_EncodeBlock(text.data(), reinterpret_cast<const unsigned char*>(bytes.data()),
                      static_cast<int>(bytes.size()));
  return {text.begin(), text.begin() + size};
}

// How the page shows an estimate.
mustache::data interval(const std::string& form) {
  return mustache::partial([form] {
    return "{{value." + form + "}} <small>{{low." + form + "}}&ndash;{{high." + form + "}}</small>";
  });
}

// The cells by which it compares classifiers.
std::string comparison() {
  std::string cells;
  for (const char* name : {"paper_split.accuracy", "unseen.accuracy", "unseen.recall_at_1_percent"})
    cells += fmt::format("<td>{{{{#{0}}}}}{{{{>rate}}}}{{{{/{0}}}}}</td>", name);
  return cells;
}

}  // namespace

std::string render_page(const Json& findings, const Figures& figures) {
  mustache::data view = view_of(findings);
  for (const auto& [name, svg] : figures)
    view.set(name + "-svg", "data:image/svg+xml;base64," + base64(svg));
  view.set("seed", findings["seed"].dump());
  view.set("metric_name", findings["design"]["metric"] == "bleu" ? "BLEU" : "ROUGE-1");
  view.set("rate", interval("percent"));
  view.set("fine-rate", interval("fine"));
  view.set("comparison", mustache::partial(comparison));
  view.set("mean", interval("plain"));
  return mustache::mustache(std::string(cled_report_page, cled_report_page_end)).render(view);
}

}  // namespace cled::lab::report
