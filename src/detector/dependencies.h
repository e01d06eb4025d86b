#pragma once

#include <cstddef>

#include "detector/bytes.h"
#include "detector/model.h"

// A detector's scores also depend on the build that loads it. A file names each table that it was
// trained with, and carries samples, so that a build which would score otherwise refuses it.
// The readers throw as read_body() does.
namespace cled::detail {

void write_tables(ByteWriter& writer, std::size_t markup_rows);
// Gives the rows of the markup table.
std::size_t read_tables(ByteReader& reader);

void write_samples(ByteWriter& writer, const Scorer& scorer);
void replay_samples(ByteReader& reader, const Scorer& scorer);

}  // namespace cled::detail
