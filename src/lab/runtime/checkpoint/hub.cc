#include "lab/runtime/checkpoint/hub.h"

#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "cled/error.h"
#include "lab/runtime/checkpoint/digest.h"
#include "lab/runtime/checkpoint/http.h"
#include "lab/runtime/checkpoint/json_file.h"
#include "lab/runtime/checkpoint/safetensors.h"
#include "lab/runtime/model/load.h"
#include "lab/runtime/tokenizer/regex.h"

namespace cled::lab {
namespace {

namespace fs = std::filesystem;

fs::path first_set(std::initializer_list<const char*> variables, const fs::path& fallback) {
  for (const char* variable : variables) {
    if (const std::string value = environment(variable); !value.empty()) return value;
  }
  return fallback;
}

fs::path hub_home() {
  return first_set(
      {"HF_HOME"},
      first_set({"XDG_CACHE_HOME"}, fs::path(environment("HOME")) / ".cache") / "huggingface");
}

std::string first_line(const fs::path& file) {
  const std::string text = exists(file) ? read_file_start(file, 4096) : "";
  return text.substr(0, text.find_first_of("\r\n"));
}

// Values from the server become file names.
bool is_plain_name(std::string_view text) { return Regex(R"(\A[\w-]{1,128}\z)").matches(text); }

bool is_complete(const fs::path& snapshot) {
  const auto has = [&snapshot](const std::string& name) { return exists(snapshot / name); };
  const bool tokenizer = has("tokenizer.json") || has("spiece.model") ||
                         (has("vocab.json") && (has("merges.txt") || has("source.spm")));
  return has("config.json") && tokenizer &&
         (has(kWeightsFile) ||
          (has(kWeightsIndexFile) &&
           std::ranges::all_of(shard_names(snapshot / kWeightsIndexFile), has)));
}

class Repository {
 public:
  Repository(std::string name, const Progress& progress)
      : name_(std::move(name)),
        progress_(progress),
        folder_(first_set({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, hub_home() / "hub") /
                ("models--" + Regex("/").replace(name_, "--"))),
        commit_(first_line(folder_ / "refs" / "main")) {}

  Checkpoint fetch() {
    if (commit_.empty() || !is_complete(snapshot())) download();
    return {snapshot(), commit_};
  }

 private:
  [[nodiscard]] fs::path snapshot() const { return folder_ / "snapshots" / commit_; }

  [[nodiscard]] Request request(const std::string& file) const {
    const std::string endpoint =
        Regex("/+$").replace(first_set({"HF_ENDPOINT"}, "https://huggingface.co").string(), "");
    return {fmt::format("{}/{}/resolve/{}/{}", endpoint, name_, commit_.empty() ? "main" : commit_,
                        file),
            first_set({"HF_TOKEN"}, first_line(hub_home() / "token"))};
  }

  // The weights come last, so a snapshot that has them has all the rest.
  void download() {
    if (Regex("(?i)^(1|on|yes|true)$").matches(environment("HF_HUB_OFFLINE"))) {
      throw Error(fmt::format(
          "{}: not whole in the cache, and HF_HUB_OFFLINE is set; unset it to download", name_));
    }
    require("config.json");
    require_supported(JsonFile(snapshot() / "config.json"));
    for (const char* file :
         {"generation_config.json", "tokenizer_config.json", "chat_template.jinja", "source.spm",
          "vocab.json", "merges.txt", "spiece.model", "tokenizer.json"}) {
      download(file);
    }
    if (download(kWeightsFile)) return;
    if (!download(kWeightsIndexFile)) {
      throw Error(
          fmt::format("{0}: the hub has no safetensors weights for it; if it has "
                      "pytorch_model.bin, convert that with the Python package: "
                      "python -m cled.torch convert {0} --out converted",
                      name_));
    }
    for (const std::string& shard : shard_names(snapshot() / kWeightsIndexFile)) require(shard);
  }

  void require(const std::string& file) {
    if (!download(file)) {
      throw Error(fmt::format(
          "{}: it is no folder here, and the hub has no {} for it; check the name", name_, file));
    }
  }

  // False if the hub has no such file.
  bool download(const std::string& file) {
    if (!commit_.empty() && exists(snapshot() / file)) return true;
    Response head = http_head(request(file));
    if (head.status == 404) return false;
    if (head.status != 200) {
      throw Error(
          fmt::format("{}: the hub answered {} for {}; {}", name_, head.status, file,
                      head.status == 401 || head.status == 403
                          ? "check the name, and set HF_TOKEN if the model is private or gated"
                          : "run again later"));
    }
    const std::string tag =
        Regex(R"(^W/|")")
            .replace(
                head.headers[head.headers.contains("x-linked-etag") ? "x-linked-etag" : "etag"],
                "");
    const std::string commit = commit_.empty() ? head.headers["x-repo-commit"] : commit_;
    if (!is_plain_name(tag) || !is_plain_name(commit)) {
      throw Error(fmt::format(
          "{}: the answer for {} lacks the hub's ETag or X-Repo-Commit; check HF_ENDPOINT", name_,
          file));
    }
    if (std::exchange(commit_, commit).empty()) {
      make_folder(folder_ / "refs");
      write_file(folder_ / "refs" / "main", commit_);
    }
    download_blob(file, folder_ / "blobs" / tag, head.size);
    make_folder(snapshot());
    std::error_code error;
    fs::remove(snapshot() / file, error);  // A link may have outlived its blob.
    if (symlink(("../../blobs/" + tag).c_str(), (snapshot() / file).c_str()) != 0 &&
        errno != EEXIST) {
      throw_file_error(snapshot() / file, "write");
    }
    return true;
  }

  void download_blob(const std::string& file, const fs::path& blob, std::uint64_t size) const {
    // The shards of a campaign may start together; huggingface_hub takes the same lock.
    const fs::path locks = folder_.parent_path() / ".locks" / folder_.filename();
    make_folder(locks);
    const File lock = open_file(locks / (blob.filename().string() + ".lock"), "a");
    flock(fileno(lock.get()), LOCK_EX);
    if (exists(blob)) return;

    make_folder(blob.parent_path());
    const fs::path partial = blob.string() + ".incomplete";
    const File output = open_file(partial, size > 0 ? "ab" : "wb");
    std::uint64_t done = fs::file_size(partial);
    const std::string stage = fmt::format("downloading {}, MB", file);
    if (size == 0 || done < size) {
      http_get(request(file), done, [&](std::string_view bytes) {
        if (std::fwrite(bytes.data(), 1, bytes.size(), output.get()) != bytes.size())
          throw_file_error(partial, "write");
        progress_(stage, (done += bytes.size()) / 1'000'000, size / 1'000'000);
      });
    }
    if (std::fflush(output.get()) != 0 || fsync(fileno(output.get())) != 0)
      throw_file_error(partial, "write");
    const std::string tag = blob.filename().string();
    if ((size > 0 && done != size) ||
        (tag.size() == 64 && Digest().add_file(partial).hex() != tag)) {
      fs::remove(partial);
      throw Error(fmt::format("{}: {} arrived damaged and was discarded; run again", name_, file));
    }
    fs::rename(partial, blob);
  }

  std::string name_;
  const Progress& progress_;
  fs::path folder_;
  std::string commit_;  // Empty until the hub or the cache has told it.
};

}  // namespace

Checkpoint find_checkpoint(const std::string& name_or_folder, const Progress& progress) {
  std::error_code ignored;
  if (fs::is_directory(name_or_folder, ignored)) return {name_or_folder, ""};
  if (fs::exists(name_or_folder, ignored) ||
      !Regex(R"(\A\w[\w.-]*(/\w[\w.-]*)?\z)").matches(name_or_folder)) {
    throw Error(fmt::format(
        "{}: not a folder; name a checkpoint's folder, or a hub model such as google-t5/t5-small",
        name_or_folder));
  }
  return Repository(name_or_folder, progress).fetch();
}

}  // namespace cled::lab
