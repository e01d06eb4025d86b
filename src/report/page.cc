// The report as one HTML file.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "base/channels.h"
#include "base/percent.h"
#include "page/style.h"
#include "report/chart.h"
#include "report/words.h"

namespace cled::report {
namespace {

Markup heading_of(const Summary& summary) {
  const std::size_t files = summary.files.size();
  Markup about = html("<bdi>{}</bdi>", files == 0 ? "No files" : summary.files.front());
  if (files > 1) about += html(" and {}", counted(files - 1, "more file"));
  for (const std::string& layout : summary.layouts) about += html(" · {}", layout);
  if (summary.has_times)
    about += html(" · {} to {}", time_text(summary.first_time, summary),
                  time_text(summary.last_time, summary));
  return html(R"(<header><h1>Corrupted answers in a log</h1><p class="dim">{}</p></header>)",
              about);
}

Markup findings_of(const Summary& summary) {
  Markup all;
  const std::vector<Statement> statements = statements_of(summary);
  for (const Statement& one : statements) {
    all += html(R"(<div class="finding"><p><strong>{}</strong></p><p>{}</p></div>)", one.headline,
                one.evidence);
  }
  if (statements.empty())
    all +=
        html(R"(<div class="finding none"><p><strong>{}</strong></p></div>)", all_clear(summary));
  for (const std::string& caveat : summary.caveats) all += html(R"(<p class="dim">{}</p>)", caveat);
  return html(R"(<section id="findings">{}</section>)", all);
}

Markup figures_of(const Summary& summary) {
  const auto figure = [](const std::string& value, const std::string& meaning) {
    return html(R"(<div><b>{}</b><span class="dim">{}</span></div>)", value, meaning);
  };
  const auto [low, high] = summary.answers.interval();
  const Waste& waste = summary.waste;
  Markup all = figure(grouped(summary.answers.total), "answers");
  all += figure(share_text(summary.answers.share()),
                fmt::format("flagged ({} to {})", share_text(low), share_text(high)));
  all += figure(percent(summary.budget), "budget for healthy texts");
  all += figure(fmt::format("{}{}", waste.is_from_bytes ? "\u2248 " : "",
                            grouped(std::llround(waste.tokens))),
                fmt::format("tokens wasted in loops ({} of all)",
                            share_text(waste.tokens / std::max(waste.all_tokens, 1.0))));
  if (summary.failed_requests > 0)
    all += figure(grouped(summary.failed_requests), "failed requests");
  if (summary.rows_without_text > 0)
    all += figure(grouped(summary.rows_without_text), "rows with no answer");
  return html(R"(<div class="figures">{}</div>)", all);
}

// A table of kinds has no budget, and explains its names.
Markup table_of(std::string_view by, std::string_view unit, const std::vector<Group>& groups,
                double budget) {
  constexpr std::size_t kMostRows = 40;
  if (groups.empty() || (groups.size() == 1 && groups[0].name.empty())) return {};
  const std::span shown(groups.data(), std::min(groups.size(), kMostRows));
  double most = 2 * budget;
  for (const Group& group : shown) most = std::max(most, 1.4 * group.count.share());
  Markup rows;
  for (const Group& group : shown) {
    const auto [low, high] = group.count.interval();
    rows += html(
        R"(<tr class="{}"><td><bdi>{}</bdi>{}<td>{}<td>{}<td>{}<td>{} to {}<td>{})",
        group.stands_out ? "bad" : "", group.name.empty() ? "(not named)" : group.name,
        budget > 0 ? Markup() : html(R"( <span class="dim">{}</span>)", words_for(group.name).is),
        grouped(group.count.total), grouped(group.count.flagged), share_text(group.count.share()),
        share_text(low), share_text(high), gauge_of(group.count, budget, most));
  }
  return html(
      R"(<section id="by-{0}"><h2>By {0}</h2><div class="wide"><table><thead><tr><th><th>{1}<th>Flagged<th>Share)"
      R"(<th>95% interval<th>{2}<tbody>{3}</table></div>{4}</section>)",
      by, unit, budget > 0 ? "Beside the budget" : "", rows,
      shown.size() == groups.size() ? Markup()
                                    : html(R"(<p class="dim">And {} more, which --json lists.</p>)",
                                           groups.size() - shown.size()));
}

Markup article_of(const Example& example, const Summary& summary) {
  Markup about = html("score {:.2f}", example.score);
  const bool is_content = example.channel == Channel::kContent;
  for (const std::string& part :
       {example.replica, example.model,
        example.time != kNoTime ? time_text(example.time, summary) : "", example.id, example.place,
        example.turn > 1 ? fmt::format("turn {}", example.turn) : "",
        std::string(is_content ? "" : name_in(kChannelNames, example.channel)),
        example.bytes == 0 ? ""
                           : fmt::format("bytes {} to {} of {}", grouped(example.start),
                                         grouped(example.end), grouped(example.bytes))}) {
    if (!part.empty()) about += html(" · <bdi>{}</bdi>", part);
  }
  Markup text;
  if (const std::optional<Excerpt>& words = example.excerpt) {
    if (!words->prompt.empty())
      text += html(R"(<p class="dim">Asked: <bdi>{}</bdi></p>)", words->prompt);
    if (example.bytes > 0) {
      text += html(R"(<pre dir="auto"><span>{}</span><mark>{}</mark>{}</pre>)", words->before,
                   words->bad, words->after);
    }
  }
  const KindWords kind = words_for(example.kind);
  return html(
      R"(<article><p><strong>{}</strong>: {}. Look at {}.</p><p class="dim">{}</p>{}</article>)",
      example.kind, kind.is, kind.look_at, about, text);
}

}  // namespace

std::string as_html(const Summary& summary) {
  Markup body = heading_of(summary);
  body += findings_of(summary);
  body += figures_of(summary);
  body += chart_of(summary);
  body += table_of("replica", "Answers", summary.replicas, summary.budget);
  body += table_of("model", "Answers", summary.models, summary.budget);
  body += table_of("channel", "Texts", summary.channels, summary.budget);
  body += table_of("kind", "Answers", summary.kinds, 0);
  Markup worst;
  for (const Example& example : summary.worst) worst += article_of(example, summary);
  if (!summary.worst.empty())
    body += html(R"(<section id="worst"><h2>The worst answers</h2>{}</section>)", worst);
  body += html(
      "<footer>Written by <code>cled report</code> with the detector <bdi>{}</bdi>. It judges "
      "form, "
      "not truth, and flags some healthy texts: the budget is that share. An answer counts as "
      "flagged "
      "if its content, its reasoning or one of its calls is. A finding comes from statistics "
      "alone, so "
      "read its answers before you act on it.</footer>",
      summary.detector);
  return page::html_file("cled report", body);
}

}  // namespace cled::report
