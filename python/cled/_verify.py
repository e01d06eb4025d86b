import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Literal, Unpack

from cled._errors import Error
from cled._sources import IN_MEMORY, Fields, Logs, in_python_terms, lines_of, pointers_of


@dataclass(frozen=True, slots=True)
class Verified:
    """What came of scoring one answer again."""

    __module__ = "cled"

    id: str | int
    verdict: Literal["clean", "corrupted", "unchecked"]
    byte: int | None  # Where it went wrong, in the UTF-8 of its content.
    reason: str | None  # The evidence, or why it is unchecked.
    spans: list[list[int]]
    basis: Literal["logprobs", "ids", "text"] | None
    tokens: int
    scored: int
    turn: int = 1
    model: str | None = None
    replica: str | None = None


def verify(
    logs: Logs,
    against: str,
    *,
    model: str | None = None,
    backend: str | None = None,
    temperature: float | None = None,
    top_p: float | None = None,
    top_k: int | None = None,
    min_p: float | None = None,
    tolerance: float | None = None,
    concurrency: int | None = None,
    **fields: Unpack[Fields],
) -> list[Verified]:
    """As `cled verify`: scores each answer again on the server at `against`.

    It takes what `scan` takes. The settings of sampling are for rows that do not state theirs.
    """
    pointers_of(fields)  # It refuses unknown names.
    options = {"against": against, "model": model, "backend": backend, "tolerance": tolerance}
    sampling = {"temperature": temperature, "top_p": top_p, "top_k": top_k, "min_p": min_p}
    flags = [
        f"--{name.replace('_', '-')}={value}"
        for name, value in {**options, **sampling, "concurrency": concurrency, **fields}.items()
        if value is not None
    ]
    with tempfile.TemporaryDirectory() as folder:
        files, rows = [], Path(folder) / "rows.jsonl"
        for part in lines_of(logs):
            if callable(part):
                with rows.open("ab") as file:
                    file.writelines(iter(lambda read=part: read(1 << 20), b""))  # type: ignore[misc]
            if (name := str(rows) if callable(part) else os.fsdecode(part)) not in files:
                files.append(name)
        command = [_program(), "verify", "--json", *flags, "--", *files]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        message = done.stderr.replace(str(rows), IN_MEMORY).removeprefix("cled: ").strip()
        raise Error(in_python_terms(message))
    lines = done.stdout.replace(str(rows), IN_MEMORY).split("\n")
    return [Verified(**json.loads(line)) for line in lines if line]


def _program() -> str:
    """The one that came with this package, wherever that was installed."""
    try:
        files = metadata.files("cled-llm") or []
    except metadata.PackageNotFoundError:
        files = []
    found = next((str(one.locate()) for one in files if one.parts[-2:] == ("bin", "cled")), None)
    if program := found or shutil.which("cled"):
        return program
    raise Error("the program cled is missing; install the package again, or put it on the PATH")
