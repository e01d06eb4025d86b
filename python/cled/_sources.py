"""Files, tables and records as the sources of the one reader that defines what a row means."""

import io
import itertools
import json
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypedDict

from cled import _core
from cled._errors import Error

# A file or a folder, or a list of pathlib paths; or a pandas or Arrow table; or rows, or texts.
Logs = str | os.PathLike[str] | Iterable[Any]
Read = Callable[[int], bytes]

IN_MEMORY = "<records>"
_ROWS_AT_ONCE = 256


class Fields(TypedDict, total=False):
    """The layout that all rows must have, or columns or JSON pointers for rows in no known one."""

    layout: str | None
    text_field: str | None
    prompt_field: str | None
    id_field: str | None
    tokens_field: str | None
    finish_reason_field: str | None
    model_field: str | None
    replica_field: str | None
    time_field: str | None
    step_field: str | None  # For a report.


def pointers_of(fields: Mapping[str, object]) -> list[str]:
    names = [f"{name}_field" for name in _core.FIELD_NAMES] + ["layout"]
    if unknown := sorted(fields.keys() - names):
        raise TypeError(
            f"there is no argument {unknown[0]}; fields are named by {', '.join(names)}"
        )
    return [str(fields.get(name) or "") for name in names]


def files_in(logs: Logs) -> list[bytes]:
    """Empty if the logs are in memory."""
    if isinstance(logs, str | os.PathLike):
        return [os.fsencode(logs)]
    is_of_paths = isinstance(logs, list | tuple) and logs and isinstance(logs[0], os.PathLike)
    return [os.fsencode(file) for file in logs] if is_of_paths else []


def source_of(logs: Logs, fields: Fields) -> _core.Source:
    if files := files_in(logs):
        return _core.Source(files, pointers_of(fields), _open, note)
    read = reader_of(_rows_of(logs))
    return _core.Source([IN_MEMORY.encode()], pointers_of(fields), lambda _: read, note, True)


def lines_of(logs: Logs) -> list[bytes | Read]:
    """For the program: the names of files that it reads itself, and the others as JSON Lines."""
    return [_open(name) or name for name in files_in(logs)] or [reader_of(_rows_of(logs))]


def labels_of(logs: Logs) -> Any:
    """The index of a pandas table or column, or None."""
    return getattr(logs, "index", None) if hasattr(logs, "iloc") else None


def note(message: str) -> None:
    logging.getLogger("cled").info("%s", in_python_terms(message))


def stop(message: str) -> None:
    raise Error(message)


def in_python_terms(message: str) -> str:
    message = re.sub(rf"{IN_MEMORY}:(\d+)", lambda row: f"records[{int(row[1]) - 1}]", message)
    message = re.sub(r"pass --layout ([\w.-]+)", r'pass layout="\1"', message)
    return re.sub(r"--([a-z-]+-field|layout)", lambda flag: flag[1].replace("-", "_"), message)


@contextmanager
def python_errors() -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise type(error)(in_python_terms(str(error))) from None


def reader_of(rows: Iterable[Any]) -> Read:
    """The rows as a file of JSON Lines."""
    lines = (json.dumps({"text": r} if isinstance(r, str) else r, default=plain) for r in rows)
    pending = io.BytesIO()

    def read(size: int) -> bytes:
        nonlocal pending
        if data := pending.read(size):
            return data
        more = "".join(line + "\n" for line in itertools.islice(lines, _ROWS_AT_ONCE))
        pending = io.BytesIO(more.encode())
        return pending.read(size)

    return read


def rows_of_columns(file: Any, name: str, row_groups: list[int] | None = None) -> Iterator[Any]:
    """Of an open Parquet or Arrow file."""
    import pyarrow.ipc
    import pyarrow.parquet

    try:
        start = file.read(6)
        file.seek(0)
        if start.startswith(b"PAR1"):
            batches = pyarrow.parquet.ParquetFile(file).iter_batches(_ROWS_AT_ONCE, row_groups)
        elif start == b"ARROW1":
            table = pyarrow.ipc.open_file(file)
            batches = map(table.get_batch, range(table.num_record_batches))
        else:
            batches = pyarrow.ipc.open_stream(file)  # As Hugging Face's datasets saves it.
        yield from _rows_of_batches(batches)
    except (pyarrow.ArrowException, OSError) as error:
        raise Error(f"{name}: not a whole Parquet or Arrow file ({error}); get a copy") from None


def _open(file: bytes) -> Read | None:
    if not _core.is_named_as_columns(file):
        return None
    name = os.fsdecode(file)
    try:
        import pyarrow

        return reader_of(rows_of_columns(pyarrow.OSFile(name), name))
    except ImportError:
        raise Error(f"{name}: Parquet and Arrow need pyarrow; run `pip install pyarrow`") from None
    except OSError as error:
        raise Error(f"{name}: cannot open: {error}") from None


def _rows_of_batches(batches: Iterable[Any]) -> Iterator[Any]:
    for batch in batches:
        for start in range(0, len(batch), _ROWS_AT_ONCE):
            yield from batch.slice(start, _ROWS_AT_ONCE).to_pylist()


def _rows_of(logs: Any) -> Any:
    if hasattr(logs, "notna") and hasattr(logs, "columns"):
        return logs.astype(object).where(logs.notna(), None).to_dict("records")
    if hasattr(logs, "column_names") and isinstance(logs, Mapping):
        raise TypeError(f"this has several splits; pass one, such as [{next(iter(logs))!r}]")
    if hasattr(logs, "with_format"):  # Hugging Face's would decode its pictures and sounds.
        return _rows_of_batches(logs.with_format("arrow").iter(_ROWS_AT_ONCE))
    if hasattr(logs, "__arrow_c_stream__") and (
        hasattr(logs, "columns") or hasattr(logs, "schema")
    ):
        import pyarrow

        return _rows_of_batches(pyarrow.RecordBatchReader.from_stream(logs))
    return [logs] if isinstance(logs, Mapping) else _unless_names_of_files(iter(logs))


def _unless_names_of_files(rows: Iterator[Any]) -> Iterator[Any]:
    start = []
    for row in itertools.islice(rows, _ROWS_AT_ONCE):
        start.append(row)
        # Path.exists() would raise for a long text.
        if not (isinstance(row, str) and row.strip("./") and os.path.exists(row)):  # noqa: PTH110
            return itertools.chain(start, rows)
    if start:
        raise Error(
            f"these strings all name files, such as {start[0]!r}, but would be judged as answers; "
            "pass a list of pathlib.Path, or rows such as {'text': ...}"
        )
    return rows


def plain(value: Any) -> Any:
    """NumPy's values, clients' replies, bytes, and whatever else a record's other fields hold."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, type):  # A model of Pydantic's, as the form of an answer.
        return {"type": "json_schema"}
    if hasattr(value, "model_dump"):
        return value.model_dump(warnings=False)
    for method in ("as_py", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return str(value)
