// The results of tools that evaluate models.
#include <span>

#include "logs/layouts/readers.h"

namespace cled::logs {
namespace {

void read_inspect_sample(Json sample, Json log, Answers& answers) {
  const std::size_t first = answers.records.size();
  const Json output = sample["output"];
  const std::vector<Json> choices = output["choices"].items();
  add_conversation(sample, sample["messages"], answers, output["choices"].item(0));
  // Only the first choice joins the messages, and a solver may leave out even that.
  const bool has_first = answers.records.size() > first;
  for (std::size_t index = has_first ? 1 : 0; index < choices.size(); ++index) {
    const std::size_t turn = answers.records.size() > first ? answers.records.back().turn : 0;
    add_output(question_of(sample["input"], answers), choices[index], {.turn = turn}, answers);
  }
  if (sample["error"].present() && answers.records.size() == first) answers.failed.emplace_back();
  for (records::Record& record : std::span(answers.records).subspan(first)) {
    record.id = records::id_of(sample["id"]);
    record.time = sample["started_at"];
    if (record.model.empty())
      record.model = (output["model"].given() ? output : log["eval"])["model"].text();
  }
}

bool is_promptfoo_result(Json result) {
  return result.has("provider") && result.has("success") &&
         (result.has("prompt") || result.has("promptIdx"));
}

void read_promptfoo_result(Json result, Answers& answers) {
  const Json response = result["response"];
  const Json output = response["output"];
  // The result's own error may be no more than a failed assertion.
  if (!output.present() || response["error"].given()) {
    if (result["error"].given() || response["error"].given()) answers.failed.emplace_back();
    return;
  }
  const Json raw = result["prompt"]["raw"];
  const wire::Question& question =
      question_of(is_turn(answers.opened(raw).item(0)) ? answers.opened(raw) : raw, answers);
  add_any_output(question, output,
                 {.id = records::id_of(result["id"]),
                  .model = result["provider"]["id"].text(),
                  .reply = response},
                 answers);
}

}  // namespace

bool read_lm_eval(Json row, Answers& answers) {
  if (!row.has("resps") || !row.has("doc_id")) return false;
  const Json arguments = answers.opened(row["arguments"]);
  std::vector<Json> requests = arguments.items();
  for (const auto& [name, request] : arguments.members()) requests.push_back(request);
  const Json outputs = answers.opened(row["resps"]);
  std::size_t key = std::hash<std::string>()(row["doc_id"].scalar() + row["doc_hash"].scalar());
  std::size_t turn = 0;
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const Json request = requests[index];
    const Json settings = request.is_array() ? request.item(1) : request["arg_1"];
    if (!settings.is_object()) continue;  // It asked only how likely a text is.
    wire::Question& question =
        question_of(request.is_array() ? request.item(0) : request["arg_0"], answers, settings);
    question.may_be_blank = settings["until"].item(0).present();
    const Json own = outputs.item(index);
    for (const Json text : own.is_array() ? own.items() : std::vector{own}) {
      if (!text.is_string()) continue;
      add_plain_output(question, text.text(), {.id = records::id_of(row["doc_id"]), .turn = turn++},
                       answers);
      key = key * 31 + std::hash<std::string_view>()(text.text());
    }
  }
  // A task with several filters has the same sample once for each.
  if (row.has("filter")) {
    answers.marks.push_back({key, answers.records.size()});
    answers.key = key;
  }
  return true;
}

bool read_inspect(Json row, Answers& answers) {
  const bool is_sample = row.has("epoch") && row.has("target") && row["output"].has("choices");
  if (!is_sample && !(row["eval"].has("task") && row.has("plan"))) return false;
  for (const Json sample : is_sample ? std::vector{row} : row["samples"].items())
    read_inspect_sample(sample, row, answers);
  answers.marks.clear();
  return true;
}

bool read_promptfoo(Json row, Answers& answers) {
  if (is_promptfoo_result(row)) {
    read_promptfoo_result(row, answers);
    return true;
  }
  const Json results = row["results"].is_object() ? row["results"]["results"] : row["results"];
  if (!is_promptfoo_result(results.item(0))) return false;
  for (const Json result : results.items()) read_promptfoo_result(result, answers);
  return true;
}

}  // namespace cled::logs
