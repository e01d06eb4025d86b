#pragma once

#include <cstddef>
#include <string_view>

namespace cled::features {

// The size of a special token at the end, such as <|endoftext|>, <pad> or [UNK]; or 0. Requires
// that `history` ends in > or ]. The feature leaked_tokens fixes these; markup_table.h can grow.
std::size_t special_token_at_end(std::string_view history);

}  // namespace cled::features
