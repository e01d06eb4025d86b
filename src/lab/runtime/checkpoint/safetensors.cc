#include "lab/runtime/checkpoint/safetensors.h"

#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <set>

#include "cled/error.h"
#include "lab/runtime/checkpoint/half.h"
#include "lab/runtime/checkpoint/json_file.h"
#include "lab/runtime/checkpoint/json_whole.h"

namespace cled::lab {
namespace {

namespace fs = std::filesystem;

std::optional<FloatFormat> format_of(std::string_view type) {
  if (type == "F32") return FloatFormat::kF32;
  if (type == "F16") return FloatFormat::kF16;
  if (type == "BF16") return FloatFormat::kBf16;
  return std::nullopt;
}

bool fills(const Safetensors::Entry& entry, std::uint64_t bytes) {
  const auto format = format_of(entry.type);
  if (!format) return true;  // Refused only if the model needs it.
  std::uint64_t needed = bits_in(*format) / 8;
  for (const std::size_t extent : entry.shape) {
    if (__builtin_mul_overflow(needed, extent, &needed)) return false;
  }
  return needed == bytes;
}

}  // namespace

std::vector<std::string> shard_names(const fs::path& index) {
  const JsonFile file(index);
  std::set<std::string> names;
  file.read([&](const nlohmann::json& root) {
    for (const auto& name : root.at("weight_map")) names.insert(name.get<std::string>());
  });
  for (const std::string& name : names) {
    if (name.find('/') != std::string::npos || !name.ends_with(".safetensors")) {
      file.refuse_as_damaged(
          fmt::format("\"{}\" is not a safetensors file beside the index", name));
    }
  }
  return {names.begin(), names.end()};
}

Safetensors::Safetensors(const fs::path& folder) {
  if (exists(folder / kWeightsFile)) {
    add_file(folder / kWeightsFile);
  } else if (exists(folder / kWeightsIndexFile)) {
    for (const std::string& name : shard_names(folder / kWeightsIndexFile)) add_file(folder / name);
  } else if (exists(folder / "pytorch_model.bin") ||
             exists(folder / "pytorch_model.bin.index.json")) {
    throw Error(fmt::format(
        "{0}: the weights are in pytorch_model.bin, and cled-lab reads safetensors; convert them "
        "with the Python package: python -m cled.torch convert '{0}' --out converted",
        folder.string()));
  } else {
    throw Error(fmt::format("{}: there is no {} or {}; name the folder of a whole checkpoint",
                            folder.string(), kWeightsFile, kWeightsIndexFile));
  }
}

void Safetensors::add_file(const fs::path& path) {
  const std::size_t file = files_.size();
  files_.push_back(open_file(path, "rb"));
  paths_.push_back(path);
  const std::uint64_t file_bytes = fs::file_size(path);
  std::uint64_t header_bytes = 0;
  read_bytes(file, 0, sizeof header_bytes, &header_bytes);
  if (header_bytes > kMaxJsonFileBytes) {
    throw Error(fmt::format(
        "{}: not a safetensors file (a Git LFS pointer, perhaps); download the file itself",
        path.string()));
  }
  std::string text(header_bytes, '\0');
  read_bytes(file, sizeof header_bytes, text.size(), text.data());

  const std::uint64_t data_start = sizeof header_bytes + header_bytes;
  const JsonFile header(path.string(), text);
  std::map<std::uint64_t, std::uint64_t> ends;
  header.read([&](const nlohmann::json& root) {
    for (const auto& item : root.items()) {
      if (item.key() == "__metadata__") continue;
      const auto refuse = [&](std::string_view problem) {
        header.refuse_as_damaged(fmt::format("the tensor {} {}", item.key(), problem));
      };
      const auto span = wholes<std::uint64_t>(item.value().at("data_offsets"));
      if (span.size() != 2) refuse("needs two offsets");
      const Entry entry{file, item.value().at("dtype").get<std::string>(),
                        wholes<std::size_t>(item.value().at("shape")), data_start + span[0]};
      if (span[0] > span[1] || !fills(entry, span[1] - span[0]))
        refuse("has a size that does not fit its shape");
      if (span[1] > file_bytes - data_start) refuse("lies past the end: the file is truncated");
      if (!entries_.emplace(item.key(), entry).second) refuse("is in two shards");
      if (span[0] < span[1] && !ends.emplace(span[0], span[1]).second) refuse("overlaps another");
    }
  });
  std::uint64_t covered = 0;
  for (const auto& span : ends) {
    if (span.first != std::exchange(covered, span.second))
      header.refuse_as_damaged("its tensors overlap or leave gaps");
  }
}

void Safetensors::read_bytes(std::size_t file, std::uint64_t offset, std::size_t size,
                             void* out) const {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = pread(fileno(files_[file].get()), static_cast<char*>(out) + done,
                                size - done, static_cast<off_t>(offset + done));
    if (count < 0) throw_file_error(paths_[file], "read");
    if (count == 0)
      throw Error(
          fmt::format("{}: the file is truncated; get a whole copy of it", paths_[file].string()));
    done += static_cast<std::size_t>(count);
  }
}

void Safetensors::read(const std::string& name, std::size_t first, std::size_t count,
                       float* out) const {
  const Entry& entry = entries_.at(name);
  const auto format = format_of(entry.type);
  if (!format) {
    throw Error(
        fmt::format("{}: the tensor {} has the type {}; use a checkpoint in F32, F16 or BF16",
                    paths_[entry.file].string(), name, entry.type));
  }
  if (format == FloatFormat::kF32)
    return read_bytes(entry.file, entry.offset + 4 * first, 4 * count, out);
  std::vector<std::uint16_t> halves(count);
  read_bytes(entry.file, entry.offset + 2 * first, 2 * count, halves.data());
  for (std::size_t i = 0; i < count; ++i) out[i] = from_bits(halves[i], *format);
}

}  // namespace cled::lab
