#include <nlohmann/json.hpp>

#include "base/percent.h"
#include "lab/report/sections.h"

namespace cled::lab::report {
namespace {

Markup dataset_section(const Json& findings) {
  const Json& dataset = findings["dataset"];
  const Json& design = findings["design"];
  return html(
      R"({}<p>It took {} random faults, each on {} of the inputs, to find {} relevant ones. The
data set has {} healthy texts ({} {}) and as many erroneous ones, from {} of those faults. Of the
erroneous texts, {} are harmful. Judging relevance on few inputs favours faults that change many
outputs; the search itself has no such bias, and there the share is {}.</p>)",
      heading("The detector", "Section V"), shown(dataset["faults_tried"]),
      shown(design["relevance_inputs"]), shown(design["relevant"]),
      shown(dataset["texts_of_each_class"]), metric_name(findings), shown(dataset["healthy_score"]),
      shown(dataset["faults_with_texts"]), rate(dataset["harmful"]),
      rate(dataset["harmful_in_search"]));
}

Markup forest_section(const Json& forest, const Json& authors) {
  Markup rows;
  for (const auto& [name, key] :
       {std::pair("Accuracy", "accuracy"), std::pair("Recall", "recall"),
        std::pair("False negatives", "false_negative_rate"),
        std::pair("False positives", "false_positive_rate"),
        std::pair("Recall, harmful", "harmful_recall"),
        std::pair("Recall, harmful and not blank", "harmful_not_blank_recall")}) {
    rows += row({shown(name), rate(authors["their_split"][key]), rate(authors["all"][key]),
                 rate(forest["random"][key]), rate(forest["unseen"][key])});
  }
  return html(R"(<p>Table V's forest, flagging scores from 0.5. <b>The authors' protocol</b> takes a
run of inputs from each fault, labels every such line an error, and tests on every fifth line. Here {}
of those lines were unchanged. In it, as in a random split of the data set, one fault lies on both
sides. The last column tests every text once, with a forest that saw neither its fault nor its input
and so had 64% of the data.</p>{})",
              shown(authors["unchanged"]),
              table({"", "The authors' protocol", "The same, from each of five lines",
                     "Five random 80/20 splits", "Unseen faults and inputs"},
                    rows));
}

// One of "roles" and "without", under both protocols.
Markup protocols_table(const Json& protocols, const char* part, std::string_view title) {
  const Json nothing = {{"texts", nullptr}, {"accuracy", nullptr}};
  Json names = protocols["authors"][part];
  names.update(protocols["unseen"][part]);
  Markup rows;
  for (const auto& item : names.items()) {
    const auto under = [&](const char* protocol) {
      const Json found = protocols[protocol][part].value(item.key(), Json());
      return found.is_null() ? nothing : found;
    };
    rows += row({shown(item.key()), shown(under("authors")["texts"]),
                 rate(under("authors")["accuracy"]), shown(under("unseen")["texts"]),
                 rate(under("unseen")["accuracy"])});
  }
  return table({title, "Texts", "Accuracy, the authors' protocol", "Texts", "Accuracy, unseen"},
               rows);
}

Markup mix_section(const Json& detection, const Json& protocols) {
  Markup sizes;
  for (const Json& point : detection["learning_curve"]) {
    sizes += row({html("{} texts", shown(point["trained_on"])), rate(point["unseen"]["accuracy"]),
                  rate(point["unseen"]["recall_at_1_percent"])});
  }
  Markup kinds;
  for (const Json& kind : detection["kinds"])
    kinds += row({shown(kind["kind"]), shown(kind["texts"]), rate(kind["recall"])});
  return html(R"({}<p>A role's accuracy is that on its erroneous texts and as many healthy ones. The
authors' protocol is pooled over its five splits.</p>{}<p>Here some erroneous texts are left out of
training and testing, each with a healthy one.</p>{}<p>The last two tables are on unseen faults and
inputs. <b>Reworded</b> outputs are changed but not harmful.</p>{}{})",
              heading("The mix of faults and the amount of data"),
              protocols_table(protocols, "roles", "Role"),
              protocols_table(protocols, "without", "Left out"),
              table({"Trained on", "Accuracy", "Detected at 1%"}, sizes),
              table({"Kind", "Texts", "Recall"}, kinds));
}

Markup classifiers_section(const Json& detection, const Figures& figures) {
  const auto compared = [](std::string_view name, const Json& one) {
    return row({html("{}", name), rate(one["paper_split"]["accuracy"]),
                rate(one["unseen"]["accuracy"]), rate(one["unseen"]["recall_at_1_percent"])});
  };
  const Json& classifiers = detection["classifiers"];
  const Json& tuned = detection["tuned_settings"];
  const Markup rows = html("{}{}{}{}{}", compared("Table V's forest", classifiers["forest"]),
                           compared("A tuned forest", classifiers["tuned_forest"]),
                           compared("One tree", classifiers["tree"]),
                           compared("Logistic regression", classifiers["linear"]),
                           compared("The window detector", detection["windows"]));
  Markup all = heading("Other classifiers");
  all += html(
      R"(<p>Tuning by recall chose {} trees of depth {}, with {} features a split, {} impurity,
a smallest leaf of {} and a smallest split of {}. It saw the training part of the random split, which
flatters it a little in the other columns. The window detector has the method of cled's
<code>default</code>, which also reads the prompt and how the answer ended, and is trained on this data
set alone. Rates at 1% need at least 100 healthy texts.</p>{})",
      shown(tuned["trees"]), shown(tuned["max_depth"]), shown(tuned["features_per_split"]),
      shown(tuned["impurity"]), shown(tuned["min_samples_leaf"]), shown(tuned["min_samples_split"]),
      table({"", "Accuracy, random 80/20", "Accuracy, unseen", "Detected at 1%, unseen"}, rows));
  all += heading("Feature importance");
  all += html(
      "<p>What the forest loses on unseen faults and inputs when one feature is taken from another "
      "text.</p>{}",
      figures.at("importance"));
  all += heading("Detection against re-computation", "Fig. 9");
  return all += html(
             "<p>From pooled cross-validated scores, as far down as there are healthy texts "
             "for.</p>{}",
             figures.at("detection"));
}

Markup work_row(const Markup& name, const Json& estimate, const Json& work) {
  return row({name, rate(estimate), shown(work["prefilled"]), shown(work["generated"]),
              html("{:.3g}%", 100 * work["time"].get<double>())});
}

Markup rivals_section(const Json& rivals, const Figures& figures) {
  const auto caught = [](const Json& scheme, const char* group) {
    return rate(scheme["caught"].value(group, Json()));
  };
  const auto runs = [&](const char* group) {
    return shown(rivals["harmful_runs"].value(group, Json()));
  };
  Markup catches = row({shown("Harmful outputs"), runs("data set"), runs("weights"),
                        runs("activations"), runs("cache"), runs("deployment")});
  Markup costs;
  for (const Json& scheme : rivals["schemes"]) {
    const Markup name = html("{}", scheme_name(scheme["scheme"]));
    catches +=
        row({name, caught(scheme, "data set"), caught(scheme, "weights"),
             caught(scheme, "activations"), caught(scheme, "cache"), caught(scheme, "deployment")});
    costs += work_row(name, scheme["false_alarms"], scheme["work"]);
  }
  Markup points;
  for (const auto& curve : rivals["curves"].items()) {
    for (const Json& point : curve.value())
      points +=
          work_row(html("{}, {}", scheme_name(curve.key()), percent(point["share"].get<double>())),
                   point["caught"], point["work"]);
  }
  Markup all = heading("Other detectors");
  all +=
      html(R"(<p>Each is tried on the same harmful outputs, up to three for a fault: those of the
data set, and by site those of the other faults. cled is the forest at 0.5, which saw neither the fault
nor the input. The checks for NaN and of ranges read every layer's output and the logits, so they need
the inside of the model. A layer may pass its range on other healthy inputs by a tenth of that range.
Verification scores the answer on a healthy copy of the model, which here has no noise. Under beam
search, or where tokens are forced or banned, it needs the log-probabilities. Running twice catches a
fault only if the second run is free of it.</p>{}
<p>The extra work is for each healthy request, with a re-run after each false alarm, on {} healthy
runs. A request itself prefills {} tokens and generates {}. Time is processor time, in a batch.</p>{})",
           table({"Caught", "Data set", "Weights", "Activations", "Cache", "Deployment"}, catches),
           shown(rivals["healthy_runs"]), shown(rivals["generation"]["prefilled"]),
           shown(rivals["generation"]["generated"]),
           table({"", "False alarms", "Tokens prefilled", "Tokens generated", "Time"}, costs));
  all += heading("Detection against extra work", "Fig. 9, with verification");
  return all += html(R"(<p>On the data set's harmful outputs. The share of answers that the forest
doubts most is run again, or is verified and run again if it fails.</p>{}
<details><summary>The numbers</summary>{}</details>)",
                     figures.at("extra-work"),
                     table({"", "Caught", "Tokens prefilled", "Tokens generated", "Time"}, points));
}

Markup timing_section(const Json& timing) {
  return html(
      "{}{}", heading("Time per sample", "Table VI"),
      table(
          {"", "Milliseconds"},
          html("{}{}",
               row({html("Model, in a batch on {} threads", shown(timing["model_threads"])),
                    shown(timing["model_ms"])}),
               row({shown("Features and forest, on one thread"), shown(timing["detector_ms"])}))));
}

Markup serving_section(const Json& serving, std::string_view metric) {
  Markup rows;
  for (const Json& scheme : serving["schemes"]) {
    const std::string budget =
        scheme.contains("budget") ? " at " + percent(scheme["budget"].get<double>()) : "";
    rows += row({html("{}{}", scheme_name(scheme["scheme"]), budget), shown(scheme["bad_answers"]),
                 rate(scheme["bad_rate"], 3), mean(scheme["score"]),
                 rate(scheme["extra_generations"])});
  }
  return html(
      R"({}<p>{} requests were served from the recorded generations, and a relevant fault struck
{} of all generations, re-runs included. cled runs a flagged answer once more, with a detector that saw
neither that fault nor that input. Running twice takes a third run when the two differ. A bad answer
is a harmful one.</p>{})",
      heading("End to end", "Fig. 8"), shown(serving["requests"]),
      percent(serving["fault_rate"].get<double>()),
      table({"Scheme", "Bad answers", "Their share", metric, "Extra generations"}, rows));
}

}  // namespace

Markup detector_sections(const Json& findings, const Figures& figures) {
  Markup all = dataset_section(findings);
  if (!findings.contains("detection")) {
    return all +=
           html(R"(<p><b>That is too little for a detector</b>, which needs at least 25 texts of
each class, with harmful ones from 5 faults. Give more inputs, or raise <code>--texts</code> and
<code>--relevant</code>.</p>)");
  }
  const Json& detection = findings["detection"];
  all += forest_section(detection["classifiers"]["forest"], findings["protocols"]["authors"]);
  all += mix_section(detection, findings["protocols"]);
  all += classifiers_section(detection, figures);
  all += rivals_section(findings["rivals"], figures);
  all += timing_section(findings["timing"]);
  return all += serving_section(findings["serving"], metric_name(findings));
}

}  // namespace cled::lab::report
