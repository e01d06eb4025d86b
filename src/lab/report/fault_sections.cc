#include <nlohmann/json.hpp>

#include "lab/report/sections.h"

namespace cled::lab::report {
namespace {

Markup bits_table(const Json& bits, std::string_view metric) {
  Markup rows;
  for (const Json& bit : bits) {
    rows += row({bit.contains("exponent_bit") ? html("{} <small>exponent bit {}</small>",
                                                     shown(bit["bit"]), shown(bit["exponent_bit"]))
                                              : shown(bit["bit"]),
                 shown(bit["faults"]), shown(bit["relevant"]), mean(bit["score"]),
                 rate(bit["harmful"])});
  }
  return table({"Bit", "Faults", "Relevant", metric, "Harmful outputs"}, rows);
}

Markup weights_and_bits(const Json& findings, const Figures& figures) {
  const Json& bits = findings["bits"];
  const Json& design = findings["design"];
  const std::string_view metric = metric_name(findings);
  Markup all = heading("The weights", "Figs. 4, 6");
  all += html(R"(<p>How often each bit is 1, over the {} float32 weights of the attention and
feed-forward matrices. A high exponent bit that is 0 makes a weight huge when it flips.</p>{})",
              shown(findings["weights"]["count"]), figures.at("bit-means"));
  all += heading("Which bits matter", "Figs. 5, 7");
  all +=
      html(R"(<p>{} on the first {} inputs, averaged over relevant faults; the healthy model scores
{}. The sign and each exponent bit had {} faults, and each fraction bit a quarter as many. A bit is
<b>critical</b> if, here or in the table below, its relevant faults lose a tenth of the score and at
least two are harmful.</p>{}<details><summary>The numbers</summary>{}</details>)",
           metric, shown(design["probe"]), shown(bits["healthy_score"]), shown(design["trials"]),
           figures.at("score-by-bit"), bits_table(bits["flipped"], metric));
  all += heading("Flips from 0 to 1", "Table I");
  return all += html("<p>A row has no faults if that bit is 1 in every weight.</p>{}",
                     bits_table(bits["raised"], metric));
}

Markup places_section(const Json& places, const Figures& figures) {
  const Json& claim = places["claim"];
  Markup rows;
  for (const Json& role : places["roles"])
    rows += row({shown(role["role"]), shown(role["faults"]), rate(role["harmful"])});
  return html(
      R"({}<p>Bit 30 was flipped from 0 to 1 in every role of every layer. The paper says that
W_Q, W_K and W_F1 matter little. Here {} of their outputs were harmful, against {} for the other
roles: {}. One cell of the map rests on few faults; the table pools the layers for each role.</p>{}{})",
      heading("Which weights matter"), rate(claim["minor_roles"]), rate(claim["other_roles"]),
      claim["less_harmful"] == true ? "taken together they do matter less"
                                    : "this does not show that they matter less",
      figures.at("harm-by-place"), table({"Role", "Faults", "Harmful outputs"}, rows));
}

Markup sites_section(const Json& findings) {
  Markup rows;
  for (const auto& [fault, kept] : {std::pair("T5: weights f32, bit 30", "21.6%"),
                                    std::pair("T5: weights f32, bit 26 set", "75.7%"),
                                    std::pair("OPUS-MT: weights f32, bit 30", "0%")})
    rows += row({html("The paper's {}", fault), {}, {}, {}, shown(kept)});
  for (const Json& site : findings["sites"]) {
    rows += row({shown(site["name"]), shown(site["faults"]), rate(site["changed"]),
                 rate(site["harmful"]), rate(site["score_kept"])});
  }
  return html(
      R"({}<p>The paper flips only one bit of a float32 weight. Here any bit of a format is as
likely as another, on the first {} inputs; an answer that ended before its fault began does not count.
The last column is the measure of the paper's Table I: the score under relevant faults, as a share
of the healthy score.</p>{})",
      heading("Other faults"), shown(findings["design"]["probe"]),
      table({"Fault", "Faults", "Changed outputs", "Harmful outputs", "Score kept"}, rows));
}

Markup rates_section(const Json& findings, const Figures& figures) {
  Markup rows;
  for (const Json& one : findings["rates"]) {
    rows += row({shown(one["format"]), shown(one["rate"]), shown(one["faults"]), mean(one["score"]),
                 rate(one["harmful"])});
  }
  return html(
      R"({}<p>In each draw, every bit of the linear layers and the embedding flipped with the
same chance. The scales of int8 were spared.</p>{}<details><summary>The numbers</summary>{}</details>)",
      heading("Bit error rates"), figures.at("score-by-rate"),
      table({"Format", "Rate", "Draws", metric_name(findings), "Harmful outputs"}, rows));
}

Markup examples_of(const Markup& title, const Json& kinds, bool open) {
  Markup counts;
  Markup texts;
  for (const Json& kind : kinds) {
    counts += html(" &middot; {} {}", shown(kind["outputs"]), shown(kind["kind"]));
    texts += html(R"(<p>{} <code class="dim">{}</code></p><pre dir="auto">{}</pre>)",
                  shown(kind["kind"]), shown(kind["fault"]), shown(kind["text"]));
  }
  return html("<details {}><summary><b>{}</b>{}</summary>{}</details>\n", open ? "open" : "", title,
              counts, texts);
}

Markup outputs_section(const Json& outputs) {
  Markup by_bit;
  for (const Json& one : outputs["by_bit"])
    by_bit += examples_of(html("Bit {}", shown(one["bit"])), one["kinds"], true);
  Markup by_layer;
  for (const Json& one : outputs["by_layer"])
    by_layer +=
        examples_of(html("{} {}", shown(one["side"]), shown(one["layer"])), one["kinds"], false);
  for (Markup* list : {&by_bit, &by_layer}) {
    if (list->source().empty()) *list = html("<p>No output was harmful.</p>");
  }
  return html(
      R"({}<p>A harmful output is the first of these that fits: <b>empty</b>; <b>fixed</b>, if
another input got the same text; <b>repeated</b>, if a third of its 8-byte pieces came earlier in it;
<b>random</b>, if under a third of them are in the input or the healthy output; and otherwise
<b>grammar</b>. Each kind shows its commonest text. A healthy output, for comparison:</p>
<pre dir="auto">{}</pre><h3>By bit</h3>{}<h3>By layer, for bit 30</h3>{})",
      heading("Typical outputs", "Tables II, III"), shown(outputs["healthy_text"]), by_bit,
      by_layer);
}

}  // namespace

Markup fault_sections(const Json& findings, const Figures& figures) {
  return html("{}{}{}{}{}", weights_and_bits(findings, figures),
              places_section(findings["places"], figures), sites_section(findings),
              rates_section(findings, figures), outputs_section(findings["outputs"]));
}

}  // namespace cled::lab::report
