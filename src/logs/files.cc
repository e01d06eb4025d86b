#include "logs/files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <tuple>

#include "cled/error.h"
#include "records/json_document.h"

namespace cled::logs {
namespace {

namespace fs = std::filesystem;

std::string_view without_compression(std::string_view file) {
  for (const std::string_view extension : {".gz", ".zst", ".zstd", ".xz", ".bz2"})
    if (records::has_extension(file, extension)) file.remove_suffix(extension.size());
  return file;
}

// The name, and what rotation added to it: ".1", "-20260131" or ".2026-01-31T09".
std::pair<std::string_view, std::string_view> split_rotation(std::string_view file) {
  file = without_compression(file);
  std::size_t end = file.find_last_not_of("0123456789.-_:TZ") + 1;
  while (end < file.size() && std::isalpha(static_cast<unsigned char>(file[end])) != 0) ++end;
  return {file.substr(0, end), file.substr(end)};
}

// Numbers count backwards in time, dates forwards, and the file that is being written comes last.
auto age_order(const ListedFile& file) {
  constexpr std::size_t kLongestNumber = 5;
  const auto [name, suffix] = split_rotation(file.name);
  const auto number = suffix.starts_with('.') && suffix.size() <= kLongestNumber
                          ? records::count_in(suffix.substr(1))
                          : std::nullopt;
  return std::tuple(name, suffix.empty(), ~number.value_or(0), std::string_view(file.name));
}

std::uint64_t size_of(const fs::path& file) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(file, error);
  return error ? 0 : size;
}

std::vector<ListedFile> logs_in(const std::string& folder, const Source& source) try {
  std::vector<ListedFile> files;
  std::size_t others = 0;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    // As Spark and Ray do, which leave _SUCCESS and the like beside their data.
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.') || name.starts_with('_')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      const Named kind = named(name);
      if (kind == Named::kProse ? source.others == Others::kLines : kind != Named::kNothing) {
        files.push_back({entry->path().string(), true, size_of(entry->path())});
      } else {
        ++others;
      }
    }
  }
  if (files.empty()) {
    return {{.name = folder,
             .error = fmt::format("{}: the folder has no JSON Lines, JSON, CSV or TSV files; name "
                                  "the files to read, as in {}",
                                  folder, (fs::path(folder) / "*.txt").string())}};
  }
  if (others > 0 && source.on_note) {
    source.on_note(fmt::format("{}: skipped {} file{} not named as logs", folder, others,
                               others == 1 ? "" : "s"));
  }
  std::ranges::sort(files, {}, age_order);
  return files;
} catch (const fs::filesystem_error& error) {
  return {{.name = folder,
           .error = fmt::format("{}: cannot list the folder: {}", folder, error.code().message())}};
}

}  // namespace

Named named(std::string_view file) {
  constexpr std::pair<std::string_view, Named> kExtensions[] = {
      {".jsonl", Named::kJsonLines},  {".ndjson", Named::kJsonLines},
      {".ldjson", Named::kJsonLines}, {".jsonlines", Named::kJsonLines},
      {".jl", Named::kJsonLines},     {".json", Named::kJson},
      {".log", Named::kLog},          {".csv", Named::kCsv},
      {".tsv", Named::kTsv},          {".tab", Named::kTsv},
      {".parquet", Named::kColumns},  {".arrow", Named::kColumns},
      {".feather", Named::kColumns},  {".txt", Named::kProse},
      {".md", Named::kProse},         {".srt", Named::kSubtitles},
      {".vtt", Named::kSubtitles}};
  const std::string_view name = split_rotation(file).first;
  for (const auto& [extension, kind] : kExtensions)
    if (records::has_extension(name, extension)) return kind;
  return Named::kNothing;
}

std::vector<ListedFile> list_files(const Source& source) {
  if (source.files.empty()) return {{std::string(records::kStandardInput)}};
  std::vector<ListedFile> files;
  for (const std::string& name : source.files) {
    std::error_code ignored;
    if (name == records::kStandardInput) {
      files.push_back({name});
    } else if (fs::is_directory(name, ignored)) {
      std::ranges::move(logs_in(name, source), std::back_inserter(files));
    } else {
      files.push_back({name, source.listed, size_of(name)});
    }
  }
  return files;
}

void refuse_to_replace_input(const std::string& file, const Source& source) {
  for (const ListedFile& input : list_files({source.files, source.others})) {
    std::error_code ignored;
    if (fs::equivalent(file, input.name == records::kStandardInput ? "/dev/stdin" : input.name,
                       ignored))
      throw Error(fmt::format("{}: it is also read, and would be lost; name another file", file));
  }
}

}  // namespace cled::logs
