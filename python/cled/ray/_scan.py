import gzip
import io
import itertools
import json
import os
from collections.abc import Iterator
from typing import Any

import pyarrow
import pyarrow.parquet
import ray.data
from ray.data.datasource import FileBasedDatasource

from cled import _core
from cled._arguments import Budget, File
from cled._detector import DEFAULT, Detector, core_of
from cled._errors import Error

_ROWS_OF_A_BLOCK = 10_000
_REASON = pyarrow.struct({"kind": "string", "start": "int64", "end": "int64"})
_VERDICT = pyarrow.schema(
    {
        "file": "string",
        "row": "int64",
        "id": "string",
        "corrupted": "bool",
        "score": "float32",
        "reasons": pyarrow.list_(_REASON),
    }
)


class _Verdicts(FileBasedDatasource):  # type: ignore[misc, unused-ignore]
    """Checks as it reads. Arrow's own JSON reader would refuse garbled text, which is our job."""

    def __init__(self, path: str, detector: Detector, budget: Budget, fields: list[str]) -> None:
        self._detector, self._budget, self._fields = detector, budget, fields
        self._checker()  # Bad options fail before any task starts.
        super().__init__(path, file_extensions=["jsonl", "jsonl.gz", "parquet"])

    def _checker(self) -> _core.RecordChecker:
        return _core.RecordChecker(core_of(self._detector), self._budget, *self._fields)

    def _open_input_source(self, filesystem: Any, path: str, **options: Any) -> Any:
        return filesystem.open_input_file(path)

    def _read_stream(self, f: Any, path: str) -> Iterator[Any]:
        lines = self._parquet_lines(f) if path.lower().endswith(".parquet") else _lines(f, path)
        verdicts = self._verdicts(lines, path)
        while block := list(itertools.islice(verdicts, _ROWS_OF_A_BLOCK)):
            yield pyarrow.Table.from_pylist(block, _VERDICT)

    def _verdicts(self, lines: Iterator[bytes], path: str) -> Iterator[dict[str, Any]]:
        checker = self._checker()
        for row, line in enumerate(lines, 1):
            try:
                checked = checker.check(line)
            except Error as error:
                message = str(error).replace("--text-field", "text_field")
                raise Error(f"{path}:{row}: {message}") from None
            if checked is not None:
                name, report = checked
                yield {
                    "file": path,
                    "row": row,
                    "id": name,
                    "corrupted": report.corrupted,
                    "score": report.score,
                    "reasons": [(one.kind, one.start, one.end) for one in report.reasons],
                }

    def _parquet_lines(self, file: Any) -> Iterator[bytes]:
        table = pyarrow.parquet.ParquetFile(file)
        wanted = {field.removeprefix("/").split("/")[0] for field in self._fields}
        wanted |= {"tokens", "finish_reason", "cut"}
        columns = [name for name in table.schema_arrow.names if name in wanted]
        for batch in table.iter_batches(1000, columns=columns or None):
            yield from (json.dumps(row, default=_as_text).encode() for row in batch.to_pylist())


def _as_text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _lines(file: Any, path: str) -> Iterator[bytes]:
    stream = gzip.open(file) if path.lower().endswith(".gz") else io.BufferedReader(file)  # noqa: SIM115
    return iter(lambda: stream.readline(_core.MAX_LINE_BYTES + 1), b"")


def scan(
    path: File,
    budget: Budget = None,
    *,
    detector: Detector | None = None,
    text_field: str = "text",
    prompt_field: str = "prompt",
    id_field: str = "id",
) -> ray.data.Dataset:
    """The verdicts of `cled check` on a folder of *.jsonl, *.jsonl.gz and *.parquet, a file a task.

    The columns are file, row (from 1), id (a string or None), corrupted, score and reasons, whose
    offsets are bytes. Fields are names or JSON pointers.
    """
    fields = [text_field, prompt_field, id_field]
    return ray.data.read_datasource(_Verdicts(os.fspath(path), detector or DEFAULT, budget, fields))
