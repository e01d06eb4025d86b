#include "lab/campaign/manifest.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "cled/error.h"
#include "lab/runtime/checkpoint/json_file.h"

namespace cled::lab {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kKind = "cled-lab campaign";

Json settings_json(const Settings& settings) {
  const Search& search = settings.search;
  Json found = {{"prefix", settings.prefix},
                {"chat_template", settings.chat_template},
                {"max_input", settings.max_input},
                {"max_new", search.max_new},
                {"min_length", search.min_length},
                {"no_repeat_ngram_size", search.no_repeat_ngram_size},
                {"beams", search.beams},
                {"length_penalty", search.length_penalty},
                {"early_stopping", search.early_stopping},
                {"temperature", search.temperature},
                {"top_k", search.top_k},
                {"top_p", search.top_p}};
  if (settings.replies) found["replies"] = true;
  return found;
}

Json selection_json(const Selection& selection) {
  const Injection& injection = selection.injection;
  Json roles = Json::array();
  for (const Role role : selection.roles) roles.push_back(name_in(kRoleNames, role));
  Json found = {{"bits", selection.bits},
                {"direction", name_in(kDirectionNames, selection.direction)},
                {"tensors", selection.tensors},
                {"roles", roles},
                {"side", name_in(kSideNames, selection.side)},
                {"layers", selection.layers},
                {"format", name_in(kFormatNames, injection.storage.format)},
                {"onset", injection.onset}};
  found["site"] = name_in(kSiteNames, injection.site);
  found["part"] = name_in(kPartNames, injection.storage.part);
  found["kinds"] = Json::array();
  for (const Mistake::Kind kind : selection.kinds)
    found["kinds"].push_back(name_in(kMistakeNames, kind));
  if (selection.bits_at_once > 1) found["bits_at_once"] = selection.bits_at_once;
  if (injection.stuck_at) found["stuck_at"] = *injection.stuck_at ? 1 : 0;
  if (selection.error_rate > 0) found["bit_error_rate"] = selection.error_rate;
  if (injection.site != Site::kWeights && !selection.fixed_onset) found["onset"] = nullptr;
  return found;
}

std::string text_of(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

FaultSource random_faults(const Subject& subject, const Selection& selection) {
  return {
      text_of(selection_json(selection)),
      [population = Population(subject.deployment(), selection), seed = subject.settings().seed](
          std::size_t number) { return population.draw(seed, number); }};
}

Manifest::Manifest(const Subject& subject, const FaultSource& faults, const Schedule& planned,
                   const std::string& inputs_digest)
    : schedule(planned) {
  const std::string& revision = subject.checkpoint().revision;
  const Json root = {{"kind", kKind},
                     {"version", version},
                     {"model",
                      {{"name", subject.settings().model},
                       {"revision", revision.empty() ? Json() : Json(revision)},
                       {"sha256", subject.fingerprint()}}},
                     {"inputs", {{"count", planned.inputs}, {"sha256", inputs_digest}}},
                     {"seed", subject.settings().seed},
                     {"settings", settings_json(subject.settings())},
                     {"faults", Json::parse(faults.description)}};
  rest_ = std::make_shared<const Json>(Json::parse(text_of(root)));  // As it will read back.
}

Manifest::Manifest(const std::filesystem::path& file) {
  constexpr std::size_t kMaxBytes = std::size_t{16} << 20;
  const std::string text = read_file(file, kMaxBytes);
  const JsonFile manifest(file.string(), text);
  if (manifest.text("kind", "") != kKind)
    manifest.refuse("not the manifest of a campaign; name another folder");
  version = manifest.size("version");
  if (version > kCampaignVersion)
    manifest.refuse("written by a later release of cled-lab; upgrade to open it");
  schedule.inputs = manifest.size("/inputs/count");
  schedule.shards = manifest.size("/shard/of");
  manifest.read([&](const nlohmann::json& root) {
    root.at("inputs_per_fault").get_to(schedule.inputs_per_fault);
    root.at("shard").at("index").get_to(schedule.shard);
    schedule.faults = root.at("goal").value("faults", std::size_t{0});
    schedule.relevant = root.at("goal").value("relevant", std::size_t{0});
  });
  if (schedule.shard >= schedule.shards ||
      std::max(schedule.faults, schedule.relevant) > kMaxFaults) {
    manifest.refuse_as_damaged("its shard or its goal is out of range");
  }
  Json root = Json::parse(text);
  // Version 1 had only flips in float weights.
  if (version == 1 && manifest.has("/faults/bits"))
    root["faults"].update({{"site", "weights"}, {"part", "value"}, {"kinds", Json::array()}});
  rest_ = std::make_shared<const Json>(std::move(root));
}

Json Manifest::as_json() const {
  Json root = *rest_;
  root["version"] = version;
  root["inputs_per_fault"] = schedule.inputs_per_fault;
  root["shard"] = {{"index", schedule.shard}, {"of", schedule.shards}};
  root["goal"] = schedule.relevant > 0 ? Json{{"relevant", schedule.relevant}}
                                       : Json{{"faults", schedule.faults}};
  return root;
}

bool Manifest::has_replies() const {
  return rest_->contains(Json::json_pointer("/settings/replies"));
}

void Manifest::write(const std::filesystem::path& file) const {
  write_file(file, text_of(as_json(), 2) + '\n');
}

std::string Manifest::difference(const Manifest& other) const {
  const Json ours = as_json();
  const Json theirs = other.as_json();
  for (const auto& step : nlohmann::json::diff(ours, theirs)) {
    Json::json_pointer place(step.at("path").get<std::string>());
    const std::string path = place.to_string();
    if (path.starts_with("/goal") || path == "/version" || path == "/model/name" ||
        path == "/model/revision")
      continue;
    if (place.back() == "-" || std::isdigit(place.back().front()) != 0)
      place.pop_back();  // Show lists whole.
    const auto shown = [&](const Json& root) {
      return root.contains(place) ? text_of(root.at(place)) : "absent";
    };
    return fmt::format("{} is {:.80}, not {:.80}", place.to_string().substr(1), shown(ours),
                       shown(theirs));
  }
  return "";
}

}  // namespace cled::lab
