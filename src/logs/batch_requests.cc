#include "logs/batch_requests.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "records/record.h"

namespace cled::logs {
namespace {

constexpr int kOffsetBits = 40;
constexpr std::uint64_t kOffsetMask = (std::uint64_t{1} << kOffsetBits) - 1;

struct Sizes {
  std::uint32_t of_id;
  std::uint32_t of_row;
};

std::uint64_t place_in_index(const std::string& id) {
  return std::hash<std::string>()(id) << kOffsetBits;
}

// A pipe has no size, and cannot be read twice.
bool holds_requests(const ListedFile& file) try {
  const Named name = named(file.name);
  if (file.bytes == 0 || (name != Named::kJsonLines && name != Named::kJson)) return false;
  records::LineReader input(file.name);
  while (input.buffered().size() < 1024 && input.read_more()) {
  }
  if (input.buffered().find("\"custom_id\"") == std::string_view::npos && name == Named::kJson)
    return false;
  records::Block block;
  std::string_view first;
  while (first.empty() && input.next(block))
    records::for_each_line(block, [&first](std::string_view line, std::size_t) {
      first = first.empty() ? line : first;
    });
  return is_batch_request(records::JsonDocument(first).root());
} catch (const Error&) {
  return false;  // Its own reading will tell.
}

}  // namespace

bool is_batch_request(records::Json row) {
  return row.has("custom_id") && (row["body"].is_object() || row["params"].is_object()) &&
         !row.has("response") && !row.has("result") && !row.has("error");
}

BatchRequests::BatchRequests(std::vector<ListedFile>& files, const Source& source) {
  if (files.size() < 2) return;
  std::vector<ListedFile> requests;
  std::vector<ListedFile> others;
  for (const ListedFile& file : files) (holds_requests(file) ? requests : others).push_back(file);
  if (requests.empty() || others.empty()) return;
  rows_ = temporary_file();
  for (const ListedFile& file : requests) {
    try {
      add(file.name);
      if (source.on_note)
        source.on_note(fmt::format("{}: recognised the requests of a batch", file.name));
    } catch (const Error& error) {
      others.insert(others.begin(), {.name = file.name, .error = error.what()});
    }
  }
  if (std::fflush(rows_.get()) != 0) throw_file_error(temporary_folder(), "write a temporary file");
  std::ranges::sort(index_);
  files = std::move(others);
}

void BatchRequests::add(const std::string& file) {
  records::for_each_line_of(file, [&](std::string_view row, std::size_t line) {
    std::string id;
    try {
      id = records::parse_row(row).root()["custom_id"].scalar();
    } catch (const Error& error) {
      throw Error(fmt::format("{}:{}: {}", file, line, error.what()));
    }
    const Sizes sizes{static_cast<std::uint32_t>(id.size()),
                      static_cast<std::uint32_t>(row.size())};
    index_.push_back(place_in_index(id) | bytes_);
    bytes_ += sizeof(sizes) + id.size() + row.size();
    if (std::fwrite(&sizes, sizeof(sizes), 1, rows_.get()) != 1 ||
        std::fwrite(id.data(), 1, id.size(), rows_.get()) != id.size() ||
        std::fwrite(row.data(), 1, row.size(), rows_.get()) != row.size())
      throw_file_error(temporary_folder(), "write a temporary file");
  });
}

std::string BatchRequests::read_at(std::uint64_t offset, std::size_t bytes) const {
  std::string read(bytes, '\0');
  if (pread(fileno(rows_.get()), read.data(), bytes, static_cast<off_t>(offset)) !=
      static_cast<ssize_t>(bytes))
    throw_file_error(temporary_folder(), "read a temporary file");
  return read;
}

std::string BatchRequests::find(const std::string& id) const {
  constexpr int kMostCopies = 16;
  int copies = 0;
  std::string found;
  const std::uint64_t place = place_in_index(id);
  for (auto entry = std::ranges::lower_bound(index_, place);
       entry != index_.end() && (*entry & ~kOffsetMask) == place; ++entry) {
    Sizes sizes{};
    std::memcpy(&sizes, read_at(*entry & kOffsetMask, sizeof(sizes)).data(), sizeof(sizes));
    std::string row = read_at((*entry & kOffsetMask) + sizeof(sizes), sizes.of_id + sizes.of_row);
    if (std::string_view(row).substr(0, sizes.of_id) != id) continue;
    row.erase(0, sizes.of_id);
    if (!found.empty() && row != found) return {};
    found = std::move(row);
    if (++copies == kMostCopies) break;
  }
  return found;
}

}  // namespace cled::logs
