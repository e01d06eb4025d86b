#pragma once

#include <array>
#include <filesystem>
#include <span>

#include "base/files.h"

namespace cled::lab {

inline constexpr const char* kManifestFile = "manifest.json";
inline constexpr const char* kInputsFile = "inputs";  // Not *.jsonl, which is for `cled train`.
inline constexpr const char* kJournalFile = "journal";
inline constexpr const char* kRecordsFile = "records.jsonl";
inline constexpr const char* kFaultsFile = "faults.csv";
inline constexpr const char* kRepliesFile = "replies.jsonl";
inline constexpr std::array kCampaignFiles = {kManifestFile, kInputsFile, kJournalFile,
                                              kRecordsFile,  kFaultsFile, kRepliesFile};

// Makes the folder, and keeps other writers out for as long as the result lives. Removes the
// temporary files of a writer that was killed. Throws Error.
[[nodiscard]] File lock_folder(const std::filesystem::path& folder);

// Throws Error if new files of these names would replace someone else's file.
void require_free_names(const std::filesystem::path& folder, std::span<const char* const> names);

// Throws Error if `file` is one of the campaign's own.
void require_outside_campaign(const std::filesystem::path& file,
                              const std::filesystem::path& folder);

}  // namespace cled::lab
