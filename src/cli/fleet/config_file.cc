#include "cli/fleet/config_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <functional>
#include <map>
#include <set>

#include "backends/keys.h"
#include "base/files.h"
#include "base/percent.h"
#include "base/place.h"

namespace cled::cli {
namespace {

using serving::PoolSettings;
using serving::Upstream;

constexpr int kConfigVersion = 1;
constexpr std::size_t kMaxConfigBytes = 1 << 20;
// Aliases could make a small file name far more.
constexpr std::size_t kMostPools = 256;
constexpr std::size_t kMostInAList = 512;

// An error that already has its line.
class PlacedError : public Error {
 public:
  PlacedError(const YAML::Mark& mark, std::string_view problem)
      : Error(fmt::format("line {}: {}", std::max(0, mark.line) + 1, problem)) {}
};

using Members = std::map<std::string, std::function<void(const YAML::Node&)>>;

std::string text_in(const YAML::Node& node) {
  if (!node.IsScalar() || node.Scalar().empty()) throw Error("one value belongs here");
  return node.Scalar();
}

bool truth_in(const YAML::Node& node) {
  bool truth = false;
  if (!YAML::convert<bool>::decode(node, truth)) throw Error("write true or false");
  return truth;
}

// A lone value stands for a list of one.
std::vector<YAML::Node> items_in(const YAML::Node& node) {
  if (node.IsNull()) return {};
  if (!node.IsSequence()) return {node};
  if (node.size() > kMostInAList)
    throw Error(fmt::format("the list is past the limit of {} items", kMostInAList));
  return {node.begin(), node.end()};
}

template <typename Work>
void at_node(const YAML::Node& node, std::string_view name, Work work) {
  try {
    work();
  } catch (const PlacedError&) {
    throw;
  } catch (const Error& error) {
    throw PlacedError(node.Mark(), name.empty() ? std::string(error.what())
                                                : fmt::format("{}: {}", name, error.what()));
  }
}

void read_members(const YAML::Node& node, std::string_view what, const Members& members) {
  std::vector<std::string> known;
  for (const auto& member : members) known.push_back(member.first);
  if (!node.IsMap())
    throw PlacedError(node.Mark(), fmt::format("{} needs lines of NAME: VALUE, with the names {}",
                                               what, fmt::join(known, ", ")));
  std::set<std::string> seen;
  for (const auto& entry : node) {
    std::string name = entry.first.IsScalar() ? entry.first.Scalar() : "";
    std::ranges::replace(name, '-', '_');  // As the flags are written.
    const auto member = members.find(name);
    if (member == members.end())
      throw PlacedError(entry.first.Mark(),
                        fmt::format("{} has no \"{}\"; use {}", what, name.substr(0, 40),
                                    fmt::join(known, ", ")));
    if (!seen.insert(name).second)
      throw PlacedError(entry.first.Mark(), name + " is given twice; keep one");
    at_node(entry.first, name, [&] { member->second(entry.second); });
  }
}

class ConfigReader {
 public:
  ConfigReader(const std::string& file, const PoolSettings& defaults,
               const serving::Backend& backend)
      : folder_(std::filesystem::path(file).parent_path()),
        defaults_(defaults),
        backend_(backend) {}

  std::vector<PoolSettings> read(const YAML::Node& root) {
    // First, since a later format may have names that this one lacks.
    if (root.IsMap() && root["version"])
      at_node(root["version"], {}, [&] { require_known(text_in(root["version"])); });
    std::vector<PoolSettings> pools;
    read_members(root, "the file",
                 {{"version", [](const YAML::Node&) {}},
                  {"pools", [&](const YAML::Node& list) {
                     for (const YAML::Node& node : items_in(list))
                       at_node(node, {}, [&] { pools.push_back(pool_in(node, pools)); });
                   }}});
    if (pools.empty())
      throw Error("it has no pools; list one under \"pools:\", with its \"upstreams:\"");
    return pools;
  }

 private:
  static void require_known(const std::string& version) {
    if (version == std::to_string(kConfigVersion)) return;
    throw Error(fmt::format(
        "its format is {}, but this build reads {}; upgrade cled, or correct \"version\"",
        version.substr(0, 20), kConfigVersion));
  }

  [[nodiscard]] std::string path_in(const YAML::Node& node) const {
    return folder_ / text_in(node);
  }

  [[nodiscard]] Upstream upstream_in(const YAML::Node& node,
                                     const serving::Backend& backend) const {
    if (node.IsScalar()) return Upstream::parse(node.Scalar(), backend);
    Upstream upstream;
    upstream.backend = &backend;
    using Node = const YAML::Node&;
    read_members(
        node, "an upstream",
        {{"url", [&](Node value) { upstream.set_url(text_in(value)); }},
         {"name", [&](Node value) { upstream.set_name(text_in(value)); }},
         {"backend",
          [&](Node value) { upstream.backend = &serving::backend_named(text_in(value)); }},
         {"model", [&](Node value) { upstream.model = text_in(value); }},
         {"key_env", [&](Node value) { upstream.key = serving::key_in_variable(text_in(value)); }},
         {"key_file", [&](Node value) { upstream.key = serving::key_in_file(path_in(value)); }},
         {"probe_key_env",
          [&](Node value) { upstream.probe_key = serving::key_in_variable(text_in(value)); }},
         {"probe_key_file",
          [&](Node value) { upstream.probe_key = serving::key_in_file(path_in(value)); }},
         {"dns", [&](Node value) { upstream.names_many = truth_in(value); }},
         {"client_key", [&](Node value) { upstream.gets_client_key = truth_in(value); }}});
    if (upstream.url.empty()) throw Error("an upstream needs a \"url\"");
    return upstream;
  }

  [[nodiscard]] PoolSettings pool_in(const YAML::Node& node,
                                     const std::vector<PoolSettings>& earlier) const {
    if (earlier.size() == kMostPools)
      throw Error(fmt::format("the file is past the limit of {} pools", kMostPools));
    PoolSettings pool = defaults_;
    pool.name.clear();
    const serving::Backend* backend = &backend_;
    std::vector<YAML::Node> members;
    std::vector<YAML::Node> fallbacks;
    using Node = const YAML::Node&;
    read_members(
        node, "a pool",
        {{"name", [&](Node value) { pool.name = text_in(value); }},
         {"models",
          [&](Node value) {
            for (Node model : items_in(value)) pool.models.push_back(text_in(model));
          }},
         {"backend", [&](Node value) { backend = &serving::backend_named(text_in(value)); }},
         {"upstreams", [&](Node value) { members = items_in(value); }},
         {"fallbacks", [&](Node value) { fallbacks = items_in(value); }},
         {"replica_header", [&](Node value) { pool.replica_header = text_in(value); }},
         {"probe_every",
          [&](Node value) {
            pool.probe_seconds = parse_probe_seconds(text_in(value), "the value");
          }},
         {"probe_model", [&](Node value) { pool.probe_model = text_in(value); }},
         {"baseline", [&](Node value) { pool.baseline_file = path_in(value); }},
         {"verify", [&](Node value) { set_verification(pool, text_in(value), "the value"); }},
         {"tolerance",
          [&](Node value) { pool.tolerance = parse_tolerance(text_in(value), "the value"); }}});
    for (Node one : members)
      at_node(one, {}, [&] { pool.members.push_back(upstream_in(one, *backend)); });
    for (Node one : fallbacks)
      at_node(one, {}, [&] { pool.fallbacks.push_back(upstream_in(one, *backend)); });
    if (pool.members.empty()) throw Error("a pool needs \"upstreams\"");
    if (pool.name.empty()) pool.name = pool.models.empty() ? "default" : pool.models.front();
    for (const PoolSettings& other : earlier) {
      if (pool.models.empty() && other.models.empty())
        throw Error("only one pool may leave out \"models\"");
      if (const auto both = std::ranges::find_first_of(pool.models, other.models);
          both != pool.models.end())
        throw Error(fmt::format("the model {} is already in the pool {}; keep it in one", *both,
                                other.name));
      if (pool.name == other.name)
        throw Error(fmt::format("two pools are called {}; rename one", pool.name));
    }
    return pool;
  }

  std::filesystem::path folder_;
  const PoolSettings& defaults_;
  const serving::Backend& backend_;
};

}  // namespace

double parse_probe_seconds(std::string_view text, std::string_view place) {
  const double seconds =
      parse_number(text.substr(0, text.size() - (text.ends_with('s') ? 1 : 0)), place, "30");
  if (seconds == 0 || (seconds >= 0.01 && seconds <= 1e6)) return seconds;
  throw Error(fmt::format("{}: give seconds from 0.01 to 1000000, or 0 for no timer", place));
}

void set_verification(PoolSettings& pool, std::string_view text, std::string_view place) {
  pool.verifies_all = text == "all";
  pool.verify_share =
      pool.verifies_all || text == "0" || text == "0%" ? 0 : parse_share(text, place);
}

double parse_tolerance(std::string_view text, std::string_view place) {
  const double nats = parse_number(text, place, "0.5");
  if (nats > 0 && nats <= 20) return nats;
  throw Error(fmt::format("{}: give nats above 0 and up to 20, like 0.5", place));
}

std::vector<PoolSettings> read_config(const std::string& file, const PoolSettings& defaults,
                                      const serving::Backend& backend) {
  const std::string text = read_file(file, kMaxConfigBytes);
  return at_place(file, [&] {
    try {
      return ConfigReader(file, defaults, backend).read(YAML::Load(text));
    } catch (const YAML::Exception& error) {
      throw PlacedError(
          error.mark,
          fmt::format("not valid YAML ({}); indent with spaces, and check the line above too",
                      error.msg));
    }
  });
}

}  // namespace cled::cli
