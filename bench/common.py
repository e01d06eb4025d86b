"""What the benchmarks share: where things are, and how to run cled and print a table."""

import json
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from corpora import BUILD, Record


def output_of(program: str, *arguments: object, given: Iterable[Record] = ()) -> str:
    """Runs a program of build/ with the given records on its standard input."""
    command = [str(BUILD / program), *map(str, arguments)]
    lines = "".join(json.dumps(record) + "\n" for record in given)
    done = subprocess.run(command, input=lines, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode not in (0, 1):  # 1 is a verdict.
        raise subprocess.CalledProcessError(done.returncode, command)
    return done.stdout


def records_of(program: str, *arguments: object, given: Iterable[Record] = ()) -> list[Record]:
    lines = output_of(program, *arguments, given=given).split("\n")
    return [json.loads(line) for line in lines if line]


def judged(records: Sequence[Record], detector: object, *options: object) -> list[Record]:
    """The records, each with `flagged` and the other fields of its verdict."""
    arguments = ["check", "--jsonl", "--json", "--detector", detector, *options]
    return [
        {**line, **record, "flagged": line["verdict"] == "corrupted"}
        for record, line in zip(records, records_of("cled", *arguments, given=records), strict=True)
    ]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(dir=BUILD) as folder:
        yield Path(folder)


def percent(hits: Iterable[bool]) -> str:
    outcomes = list(hits)
    return f"{sum(outcomes) / len(outcomes):.1%}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
