"""The file from which a campaign resumes: a line of settings, and then a line for each fault."""

import fcntl
import json
import os
import zlib
from pathlib import Path
from typing import Any, BinaryIO

from cled._errors import Error

_KIND, _VERSION = "cled.torch journal", 1


def _line(value: Any) -> bytes:
    # A search may hold objects, such as logits processors; those count by their class.
    text = json.dumps(value, default=lambda other: type(other).__name__).encode()
    return b"%08x %s\n" % (zlib.crc32(text), text)


class Journal:
    """It only grows, by whole checksummed lines; one that a crash cut short is done again."""

    def __init__(self, path: Path, file: BinaryIO, settings: dict[str, Any]) -> None:
        """`file` is open for reading and appending."""
        self._path, self._file = path, file
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Error(f"{path}: another campaign is writing it; give each its own") from None
        except OSError:
            pass  # Some cluster file systems have no locks, which is no reason to refuse them.
        file.seek(0)
        heading = _line({"kind": _KIND, "version": _VERSION, **settings})
        first = file.readline(max(len(heading), 1 << 20))
        if first != heading and heading.startswith(first):
            file.truncate(0)
            self._write(heading)
        else:
            self._require_same(first, json.loads(heading[9:]))
        self._number = 1

    def _require_same(self, line: bytes, ours: dict[str, Any]) -> None:
        theirs = self._parsed(line)
        if not isinstance(theirs, dict) or theirs.get("kind") != _KIND:
            raise Error(f"{self._path}: not a whole journal of cled.torch; name a new file")
        if theirs["version"] > _VERSION:
            raise Error(f"{self._path}: written by a later release of cled; upgrade to open it")
        for name, value in ours.items():
            if theirs.get(name) != value:
                raise Error(
                    f"{self._path}: it holds another campaign, whose {name} is "
                    f"{theirs.get(name)!r}, not {value!r}; repeat its settings, or name a new file"
                )

    @staticmethod
    def _parsed(line: bytes) -> Any:
        text = line[9:].rstrip(b"\r\n")
        return json.loads(text) if line[:8] == b"%08x" % zlib.crc32(text) else None

    def _write(self, line: bytes) -> None:
        self._file.write(line)
        self._file.flush()
        os.fsync(self._file.fileno())

    def next_records(self) -> list[dict[str, Any]] | None:
        """Those of the next fault, if it is done."""
        start, line = self._file.tell(), self._file.readline()
        if not line.endswith(b"\n"):
            self._file.truncate(start)
            self._file.seek(start)
            return None
        self._number += 1
        if not isinstance(records := self._parsed(line), list):
            raise Error(
                f"{self._path}:{self._number}: the line is damaged; delete it and all after it, "
                "and the campaign will do that part again"
            )
        return records

    def append(self, records: list[dict[str, Any]]) -> None:
        self._write(_line(records))
