#include "lab/report/page.h"

#include <nlohmann/json.hpp>

#include "lab/report/sections.h"
#include "page/style.h"

namespace cled::lab::report {
namespace {

Markup summary_of(const Json& findings) {
  const Json& critical = findings["bits"]["critical"];
  Markup rows =
      row({shown("Critical bits"), critical.empty() ? shown("None found") : shown(critical),
           shown("30 to 26 in T5")});
  if (findings.contains("detection")) {
    const Json& unseen = findings["detection"]["classifiers"]["forest"]["unseen"];
    rows += row({shown("The forest's accuracy, under the authors' protocol"),
                 rate(findings["protocols"]["authors"]["their_split"]["accuracy"]),
                 shown("93% and 95%")});
    rows += row({shown("On unseen faults and inputs"), rate(unseen["accuracy"]), {}});
    rows += row({shown("Detected there for 1% re-computation"), rate(unseen["recall_at_1_percent"]),
                 shown("About 90%, on a random split")});
    rows += row({shown("The same, by the window detector"),
                 rate(findings["detection"]["windows"]["unseen"]["recall_at_1_percent"]),
                 {}});
  }
  return html(
      R"(<p>The experiments of the CLED paper (Concurrent Linguistic Error Detection) on this
model. A fault is <b>relevant</b> if it changes an output. An output is <b>harmful</b> if the healthy
model finds it at least 5 nats less likely than its own choices, or if it is blank. Small figures are
95% confidence intervals, in which a whole fault counts as one trial. <code>report.json</code> holds
every number.</p>{})",
      table({"", "Here", "In the paper"}, rows));
}

Markup settings_of(const Json& findings) {
  Markup rows = row({shown("sha256"), html("<code>{}</code>", shown(findings["model"]["sha256"]))});
  rows += row({shown("seed"), shown(findings["seed"].dump())});
  for (const char* part : {"settings", "design"}) {
    for (const auto& item : findings[part].items()) {
      if (!item.value().empty())
        rows += row({shown(item.key()), html("<bdi>{}</bdi>", shown(item.value()))});
    }
  }
  return html("{}{}", heading("Settings"), table({}, rows));
}

}  // namespace

std::string render_page(const Json& findings, const Figures& figures) {
  const std::string title = "Faults in " + findings["model"]["name"].get<std::string>();
  return page::html_file(
      title, html("<main class=\"study\"><h1>{}</h1>\n{}{}{}{}</main>", title, summary_of(findings),
                  fault_sections(findings, figures),
                  findings.contains("dataset") ? detector_sections(findings, figures) : Markup(),
                  settings_of(findings)));
}

}  // namespace cled::lab::report
