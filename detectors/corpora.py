"""Reads the fault campaigns and the corpora that the built-in detectors learn from."""

import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any]

HARMFUL_REGRET = 5.0
DATASETS = Path(__file__).resolve().parent.parent / "datasets"


def read_records(file: Path) -> Iterator[Record]:
    with (gzip.open if file.suffix == ".gz" else open)(file, "rb") as lines:
        yield from (json.loads(line) for line in lines if line.strip())


def write_records(file: Path, records: Iterable[Record]) -> None:
    with file.open("w", encoding="utf-8") as lines:
        lines.writelines(json.dumps(record) + "\n" for record in records)


def files_in(folder: Path) -> list[Path]:
    files = sorted(folder.glob("*.jsonl*"))
    if not files:
        raise FileNotFoundError(f"{folder}: no JSON Lines files; point --shared at the data")
    return files


def name_of(file: Path) -> str:
    return file.name.split(".")[0]


def is_degenerate(text: str) -> bool:
    """Whether a text with no fault behind it is still no example of a good answer."""
    data = text.encode(errors="replace")
    words = text.split()
    trigrams = list(zip(words, words[1:], words[2:], strict=False))
    return (
        not words
        or "\ufffd" in text
        or re.search(r"\s{200}", text) is not None
        or len(data[-2000:]) > 10 * len(zlib.compress(data[-2000:]))
        or (len(trigrams) < 100 and 2 * len(set(trigrams)) < len(trigrams))
    )


def fault_runs(shared: Path) -> Iterator[Record]:
    """The healthy runs and the runs that a fault changed, labelled as the paper labels them."""
    for file in files_in(shared / "faults"):
        for line, run in enumerate(read_records(file), start=1):
            fault = run["fault"]
            if fault and not run["changed"]:
                continue
            yield {
                "id": f"{name_of(file)}:{line}",
                "source": name_of(file),
                "text": run["text"],
                "label": int(fault is not None),
                "harmful": fault is not None and run["regret"] >= HARMFUL_REGRET,
                "group": fault and f"{fault['tensor']}:{fault['index']}:{fault['bit']}",
                "input_id": run["input_id"],
            }


def study_runs(*names: str) -> list[Record]:
    """Our own data sets, which `cled-lab study` made; all of them by default."""
    files = [DATASETS / f"{name}.jsonl.gz" for name in names] or files_in(DATASETS)
    return [run for file in files for run in read_records(file)]


def is_clear_example(record: Record) -> bool:
    """A harmless change, or a loop with no fault, would teach either class the wrong thing."""
    return bool(record["harmful"]) if record["label"] else not is_degenerate(record["text"])


def real_texts(shared: Path) -> Iterator[Record]:
    """Healthy text that may be learnt from: AlpacaEval and IWSLT are for evaluation only."""

    def healthy(file: Path, record: Record, field: str, origin: str) -> Record:
        return {
            "id": f"{name_of(file)}:{record['id']}",
            "source": f"{file.parent.name}/{name_of(file)}",
            "text": record[field],
            "label": 0,
            "input_id": origin,
        }

    data = shared / "data"
    for file in files_in(data / "chat"):
        if name_of(file) != "alpaca_eval":
            yield from (healthy(file, r, "text", r["prompt"]) for r in read_records(file))
    for file in files_in(data / "multilingual"):
        for r in read_records(file):
            yield healthy(file, r, "text", r["id"].removesuffix(f"-{r['lang']}-{r['model']}"))
    for file in files_in(data / "news") + files_in(data / "translation"):
        if name_of(file) != "iwslt_zh_en":
            yield from (healthy(file, r, "reference", r["id"]) for r in read_records(file))
