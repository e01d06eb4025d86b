"""Files, cut into parts that tasks can read by themselves."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pyarrow.parquet
import ray

from cled import _core
from cled._sources import Read, note, reader_of, rows_of_columns

_READ_BYTES = 1 << 20
# Each such task reads the whole file, so more would gain little.
_MOST_SHARES = 8


@dataclass(frozen=True)
class Part:
    filesystem: Any
    path: str
    size: int
    listed: bool  # It is of a folder, so it is skipped if it is no log.
    first_row: int = 1
    lines: tuple[int, int] | None = None  # Those that begin within these bytes.
    row_groups: list[int] | None = None
    share: int = 0
    shares: int = 1

    def source(self, pointers: list[str]) -> _core.Source:
        return _core.Source(
            [os.fsencode(self.path)],
            pointers,
            lambda _: self.open(),
            note,
            *(self.lines is not None, self.listed, self.first_row, self.share, self.shares),
        )

    def open(self) -> Read:
        file = self.filesystem.open_input_file(self.path)
        if _core.is_named_as_columns(os.fsencode(self.path)):
            return reader_of(rows_of_columns(file, self.path, self.row_groups))
        start, end = (
            (_line_start(file, at) for at in self.lines) if self.lines else (0, file.size())
        )
        file.seek(start)
        return lambda size: bytes(file.read(min(size, end - file.tell())))


def split(files: list[Part], part_bytes: int) -> list[Part]:
    parts = [part for file in files for part in _split(file, part_bytes)]
    # A line's number takes a count of those before it, which is quick beside the judging.
    count = ray.remote(_lines_in)
    counts = iter(ray.get([count.remote(part) for part in parts if part.lines]))
    before = 0
    for index, part in enumerate(parts):
        if part.lines:
            before = before if part.lines[0] else 0
            parts[index] = replace(part, first_row=before + 1)
            before += next(counts)
    return parts


def _split(whole: Part, part_bytes: int) -> Iterator[Part]:
    if whole.size <= part_bytes:
        yield whole
        return
    with whole.filesystem.open_input_file(whole.path) as file:
        start = file.read(_READ_BYTES)
        if (
            start.startswith(b"PAR1")
            and (table := pyarrow.parquet.read_metadata(file)).num_row_groups > 1
        ):
            yield from _row_groups(whole, table, part_bytes)
            return
    line = start.removeprefix(b"\xef\xbb\xbf").lstrip().partition(b"\n")[0].rstrip()
    if line.startswith(b"{") and line.endswith(b"}"):
        for at in range(0, whole.size, part_bytes):
            end = min(at + part_bytes, whole.size)
            yield replace(whole, size=end - at, lines=(at, end))
        return
    # Compressed files, arrays and tables have no place to start at but their beginning.
    shares = min(math.ceil(whole.size / part_bytes), _MOST_SHARES)
    for share in range(shares):
        yield replace(whole, size=whole.size // shares, share=share, shares=shares)


def _row_groups(whole: Part, table: Any, part_bytes: int) -> Iterator[Part]:
    step = math.ceil(table.num_row_groups * part_bytes / whole.size)
    first_row = 1
    for first in range(0, table.num_row_groups, step):
        groups = list(range(first, min(first + step, table.num_row_groups)))
        yield replace(whole, size=part_bytes, first_row=first_row, row_groups=groups)
        first_row += sum(table.row_group(group).num_rows for group in groups)


def _line_start(file: Any, at: int) -> int:
    """Of the first line that begins at this byte or later."""
    if at == 0:
        return 0
    file.seek(at - 1)
    while data := file.read(1 << 16):
        if (end := data.find(b"\n")) >= 0:
            return int(file.tell() - len(data) + end + 1)
    return int(file.size())


def _lines_in(part: Part) -> int:
    read = part.open()
    return sum(data.count(b"\n") for data in iter(lambda: read(_READ_BYTES), b""))
