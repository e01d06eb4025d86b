#include "detector/file.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/files.h"
#include "cled/error.h"
#include "features/signals.h"
#include "features/table.h"

namespace cled::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "the file's numbers are little-endian");

using Cause = DetectorFileError::Cause;

// Every version keeps this envelope, so that a newer file can be told from a damaged one.
constexpr std::string_view kMagic =
    "\x89"
    "CLED\r\n\x1a";
// Each kind of detector is written in the first version that can hold it.
constexpr std::uint32_t kWholeTextVersion = 1;
constexpr std::uint32_t kFormatVersion = 2;
constexpr std::size_t kHeaderBytes = kMagic.size() + 2 * sizeof(std::uint32_t);
constexpr std::size_t kMaxFileBytes = std::size_t{256} << 20;

std::uint32_t checksum(std::string_view bytes) {
  return static_cast<std::uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

template <typename T>
void put(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void put_count(std::string& bytes, std::size_t count) {
  put(bytes, static_cast<std::uint32_t>(count));
}

template <typename T>
void put_list(std::string& bytes, const std::vector<T>& items) {
  put_count(bytes, items.size());
  for (const T item : items) put(bytes, item);
}

// Throws Error rather than read or allocate past the end.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw Error("it is cut short");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  template <typename T>
  T get() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  std::size_t count(std::size_t min_bytes_each) {
    const std::size_t items = get<std::uint32_t>();
    if (items > rest_.size() / min_bytes_each) throw Error("a count exceeds the file's size");
    return items;
  }

  template <typename T>
  std::vector<T> list() {
    std::vector<T> items(count(sizeof(T)));
    std::ranges::copy(take(items.size() * sizeof(T)), reinterpret_cast<char*>(items.data()));
    return items;
  }

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

void check_magic(std::string_view bytes, std::string_view name) {
  // One wrong byte in eight is damage to our file; another format would differ in more.
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < std::min(bytes.size(), kMagic.size()); ++i) {
    wrong += bytes[i] != kMagic[i] ? 1 : 0;
  }
  if (bytes.empty() || wrong > (bytes.size() < kMagic.size() ? 0 : 1)) {
    throw DetectorFileError(
        Cause::kForeign,
        fmt::format(
            "{}: not a cled detector file{}; name one that `cled train` or `cled calibrate` "
            "wrote, or default or paper",
            name, bytes.empty() ? " (it is empty)" : ""));
  }
}

[[noreturn]] void throw_too_new(std::string_view name, std::string_view what) {
  throw DetectorFileError(
      Cause::kTooNew, fmt::format("{}: the detector file is too new: {}; upgrade cled, or train "
                                  "the detector again with this release",
                                  name, what));
}

std::vector<std::size_t> read_features(Reader& reader, std::string_view name,
                                       std::optional<std::size_t> (*index_of)(std::string_view)) {
  std::vector<std::size_t> indices;
  for (std::size_t left = reader.count(4); left > 0; --left) {
    const std::string_view feature = reader.take(reader.count(1));
    const auto index = index_of(feature);
    if (!index)
      throw_too_new(name, fmt::format("it needs the unknown feature \"{:.64}\"", feature));
    if (std::ranges::find(indices, *index) != indices.end())
      throw Error("a feature is named twice");
    indices.push_back(*index);
  }
  return indices;
}

Calibration read_calibration(Reader& reader) {
  Calibration calibration{reader.get<std::uint64_t>(), {}};
  Quantile finer{0, 1};
  for (std::size_t left = reader.count(8); left > 0; --left) {
    const Quantile quantile{reader.get<std::uint32_t>(), reader.get<float>()};
    if (quantile.per_million <= finer.per_million || quantile.per_million > kMillion ||
        !(quantile.score >= 0 && quantile.score <= finer.score)) {
      throw Error("its quantiles are out of order");
    }
    calibration.quantiles.push_back(finer = quantile);
    if (quantile.per_million <= kStrictPerMillion) calibration.strict = quantile.score;
  }
  if (calibration.quantiles.empty()) throw Error("it has no quantiles");
  return calibration;
}

std::vector<forest::Tree> read_trees(Reader& reader) {
  std::vector<forest::Tree> trees(reader.count(16));
  for (forest::Tree& tree : trees) {
    tree.resize(reader.count(12));
    for (forest::Node& node : tree) {
      node = {reader.get<float>(), reader.get<std::uint32_t>(), reader.get<std::uint32_t>()};
    }
  }
  return trees;
}

forest::Boosted read_boosted(Reader& reader, const std::vector<std::size_t>& features) {
  forest::Boosted boosted{reader.get<std::uint32_t>(), reader.get<float>(), reader.list<float>(),
                          reader.list<forest::Split>(), reader.list<float>()};
  boosted.validate(features.size());
  for (forest::Split& split : boosted.splits)
    split = forest::split_on(features[forest::feature_of(split)], split);
  return boosted;
}

DetectorModel read_body(Reader& reader, std::uint32_t version, std::string_view name) {
  if (version == kWholeTextVersion) {
    std::vector<std::size_t> features = read_features(reader, name, features::index_of);
    Calibration calibration = read_calibration(reader);
    forest::Forest forest(read_trees(reader), features.size());
    return {WholeText{std::move(features), std::move(forest)}, std::move(calibration)};
  }
  const std::vector<std::size_t> features = read_features(reader, name, features::signal_index);
  Calibration calibration = read_calibration(reader);
  calibration.strict = reader.get<float>();
  if (!(calibration.strict >= 0)) throw Error("its strict level is out of range");
  return {Windowed{read_boosted(reader, features), read_boosted(reader, features)},
          std::move(calibration)};
}

DetectorModel parse_envelope(std::string_view bytes, std::string_view name) {
  Reader envelope(bytes);
  envelope.take(kMagic.size());
  const auto version = envelope.get<std::uint32_t>();
  const std::string_view body = envelope.take(envelope.get<std::uint32_t>());
  if (envelope.get<std::uint32_t>() != checksum(bytes.substr(0, kHeaderBytes + body.size()))) {
    throw Error("its checksum does not match");
  }
  if (!envelope.at_end()) throw Error("bytes follow its end");
  if (version > kFormatVersion) {
    throw_too_new(name, fmt::format("its format is {}, and this release reads up to {}", version,
                                    kFormatVersion));
  }
  if (version == 0) throw Error("its format is 0");

  Reader reader(body);
  DetectorModel model = read_body(reader, version, name);
  if (!reader.at_end()) throw Error("bytes follow its trees");
  return model;
}

void put_name(std::string& body, std::string_view name) {
  put_count(body, name.size());
  body += name;
}

void put_calibration(std::string& body, const Calibration& calibration) {
  put(body, calibration.healthy_texts);
  put_count(body, calibration.quantiles.size());
  for (const Quantile& quantile : calibration.quantiles) {
    put(body, quantile.per_million);
    put(body, quantile.score);
  }
}

std::string body_of(const WholeText& whole, const Calibration& calibration) {
  std::string body;
  put_count(body, whole.features.size());
  for (const std::size_t index : whole.features) put_name(body, features::kFeatures[index].name);
  put_calibration(body, calibration);
  put_count(body, whole.forest.trees().size());
  for (const forest::Tree& tree : whole.forest.trees()) {
    put_count(body, tree.size());
    for (const forest::Node& node : tree) {
      put(body, node.value);
      put(body, node.feature);
      put(body, node.left);
    }
  }
  return body;
}

std::string body_of(const Windowed& windowed, const Calibration& calibration) {
  std::string body;
  put_count(body, features::kSignalCount);
  for (const std::string& name : features::signal_names()) put_name(body, name);
  put_calibration(body, calibration);
  put(body, calibration.strict);
  for (const forest::Boosted* boosted : {&windowed.running, &windowed.closing}) {
    put(body, boosted->depth);
    put(body, boosted->base);
    put_list(body, boosted->floors);
    put_list(body, boosted->splits);
    put_list(body, boosted->leaves);
  }
  return body;
}

}  // namespace

std::string serialize_detector(const DetectorModel& model) {
  const std::string body = std::visit(
      [&](const auto& scorer) { return body_of(scorer, model.calibration); }, model.scorer);
  std::string bytes(kMagic);
  put(bytes, std::holds_alternative<WholeText>(model.scorer) ? kWholeTextVersion : kFormatVersion);
  put_count(bytes, body.size());
  bytes += body;
  put(bytes, checksum(bytes));
  return bytes;
}

DetectorModel parse_detector(std::string_view bytes, std::string_view name) {
  check_magic(bytes, name);
  try {
    return parse_envelope(bytes, name);
  } catch (const DetectorFileError&) {
    throw;
  } catch (const Error& problem) {
    throw DetectorFileError(
        Cause::kDamaged,
        fmt::format(
            "{}: the detector file is damaged: {}; restore it from a copy or train it again", name,
            problem.what()));
  }
}

DetectorModel read_detector(const std::filesystem::path& file) {
  std::string bytes;
  try {
    bytes = read_file_start(file, kMaxFileBytes);
  } catch (const Error& problem) {
    throw DetectorFileError(Cause::kUnreadable, problem.what());
  }
  return parse_detector(bytes, file.string());
}

}  // namespace cled::detail
