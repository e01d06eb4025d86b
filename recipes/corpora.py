"""Where the data is, how it is read, and which part of it serves which purpose."""

import csv
import gzip
import hashlib
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, Literal

Record = dict[str, Any]
Part = Literal["lexicon", "training", "held out"]

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("CLED_BUILD", "build")
DATASETS = ROOT / "datasets"
SHARED = Path(os.environ.get("SHARED", ROOT.parent / "shared"))

MISDECODED = re.compile("[\ufffd\x80-\x9f]|[\xc2\xc3][\xa1-\xbf]|\xe2\u20ac")


STRAY_SCRIPT = re.compile(
    r"[\u0400-\u04ff][\u3040-\ud7a3]|[\u3040-\ud7a3][\u0400-\u04ff]|[\uac00-\ud7a3][\u4e00-\u9fff]"
)
LONGEST_PERIOD = 60
INNER_LOOP = re.compile(rf"(.{{1,{LONGEST_PERIOD}}}?)\1{{5,}}", re.S)


def missing(path: Path) -> SystemExit:
    """Says which outside corpus it is, and where that comes from."""
    if not path.is_relative_to(SHARED):
        return SystemExit(f"{path} is missing")
    name = str(path.relative_to(SHARED))
    rows = csv.DictReader((ROOT / "recipes" / "sources.csv").read_text().splitlines())
    wanted = name if name.count("/") < 2 or "multilingual" not in name else "data/multilingual"
    origins = {
        f"\n  {row['file']}: github.com/{row['repository']} at {row['commit']}": None
        for row in rows
        if row["file"].startswith(wanted)
    }
    return SystemExit(
        f"{path} is missing. It is outside data, which this repository does not hold; point SHARED "
        f"at a folder that has it. recipes/README.md gives the layout.{''.join(origins)}"
    )


def read_records(file: Path) -> Iterator[Record]:
    if not file.exists():
        raise missing(file)
    with (gzip.open if file.suffix == ".gz" else open)(file, "rb") as lines:
        yield from (json.loads(line) for line in lines if line.strip())


def write_records(file: Path, records: Iterable[Record]) -> None:
    with file.open("w", encoding="utf-8") as lines:
        lines.writelines(json.dumps(record) + "\n" for record in records)


def files_in(folder: Path) -> list[Path]:
    files = sorted(folder.glob("*.jsonl*"))
    if not files:
        raise missing(folder)
    return files


def name_of(file: Path) -> str:
    return file.name.split(".")[0]


def part_of(origin: str, feeds_lexicon: bool = False) -> Part:
    """Texts of one origin, such as a prompt or an article, all fall in one part.

    Text that the lexicon has counted looks too familiar, so the trees never see it.
    """
    percentile = int(hashlib.sha256(origin.encode()).hexdigest()[:8], 16) % 100
    if percentile >= 78:
        return "held out"
    return "lexicon" if feeds_lexicon and percentile < 28 else "training"


def ends_in_a_loop(text: str) -> bool:
    """In at least 200 characters, and four copies, of one piece."""
    period = len(text) - 50 - text.rfind(text[-50:], 0, -1)
    tail = text[-max(200, 4 * period) :]
    return len(tail) >= max(200, 4 * period) and tail[period:] == tail[:-period]


def has_a_loop(text: str) -> bool:
    """Of six copies and 200 bytes anywhere, and not of what rules a table or fills a matrix."""
    # The pattern is slow, and in such a loop one of these pieces comes again within a period.
    pieces = ((at, text[at : at + 24]) for at in range(0, len(text) - 24, 16))
    if all(text.find(piece, at + 1, at + 24 + LONGEST_PERIOD) < 0 for at, piece in pieces):
        return False
    return any(
        len(loop[0].encode()) >= 200 and loop[1].strip(" \n\t-=_|:+*#.,0\u2500")
        for loop in INNER_LOOP.finditer(text)
    )


def says_nothing_new(data: bytes, at: int) -> bool:
    """Whether the 2,000 bytes from there deflate to under 6%, given the 8,000 before."""
    packer = zlib.compressobj(zdict=data[max(0, at - 8000) : at])
    return len(packer.compress(data[at : at + 2000]) + packer.flush()) < 120


@cache
def is_degenerate(text: str) -> bool:
    """Whether a text with no fault behind it is still no example of a good answer."""
    data = text.encode(errors="replace")
    words = text.split()
    trigrams = list(zip(words, words[1:], words[2:], strict=False))
    return (
        not words
        or MISDECODED.search(text) is not None
        or STRAY_SCRIPT.search(text) is not None
        or ends_in_a_loop(text)
        or has_a_loop(text)
        or re.search(r"\s{1000}|[\n\t\u3000]{100}", text) is not None
        or len(data[-2000:]) > 10 * len(zlib.compress(data[-2000:]))
        or any(says_nothing_new(data, at) for at in range(2000, len(data) - 2000, 1000))
        or (len(trigrams) < 100 and 2 * len(set(trigrams)) < len(trigrams))
    )
